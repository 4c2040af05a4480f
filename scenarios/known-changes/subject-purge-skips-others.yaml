format: 1
id: subject-purge-skips-others
title: A purge of one subject hides another
question: >-
  A queue takes orders and ticks. Two orders and a tick are waiting when the ticks alone are purged.
  Does a worker still get the orders?
tags: [known-change, live-changes]
targets: [nats-jetstream]
sources:
  - https://github.com/nats-io/nats-server/issues/8571
  - https://github.com/nats-io/nats-server/pull/8572
steps:
  - queue: {name: events, topics: [events.order, events.tick]}
  - publish: {topic: events.order, count: 2}
  - publish: {topic: events.tick}
  - api: {subject: $JS.API.STREAM.PURGE.events, body: {filter: events.tick}}
  - consumer: {name: worker, queue: events}
observe:
  kept: stored("events")
  got: received("worker")
answer: "{kept} orders are stored, and the worker gets {got}"
expect:
  - facts: {kept: 2}
  - versions: "<=2.12.15"
    facts: {got: []}
    answer: No; they stay in the stream, and are never delivered
    because: >-
      A purge that covers any one of a consumer's filters is taken to cover them all, so the consumer's position
      jumps past what waits under the others.
  - versions: ">=2.14.10"
    facts: {got: [1, 2]}
    answer: It gets both
    because: The position jumps only if the purge covers every filter. Otherwise it goes no further than the stream's first message.
beliefs:
  - says: A purge of one subject has no effect on the others.
    holds_if: got == [1, 2]
