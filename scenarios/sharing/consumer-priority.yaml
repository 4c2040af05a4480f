format: 1
id: consumer-priority
title: A preferred consumer
question: Two idle workers have the priorities 1 and 5. Who gets 20 orders?
tags: [sharing]
sources:
  - https://www.rabbitmq.com/docs/4.2/consumer-priority
  - https://github.com/nats-io/nats-server/blob/v2.15.3/server/consumer.go
steps:
  - queue: {name: packers, topics: [orders.created]}
  - consumer: {name: one, queue: packers, priority: 1, prefetch: 100}
  - consumer: {name: five, queue: packers, priority: 5, prefetch: 100}
  - publish: {topic: orders.created, count: 20, confirm: batch}
observe:
  priority_1_got: len(received("one"))
  priority_5_got: len(received("five"))
answer: "Priority 1 got {priority_1_got}, and priority 5 got {priority_5_got}"
expect:
  - targets: [nats-core, rabbitmq-stream, kafka]
    status: unsupported
  - targets: [nats-jetstream]
    versions: "<2.11"
    facts: {priority_1_got: 10, priority_5_got: 10}
    answer: The priorities are accepted and ignored
    because: Priority groups came in 2.11, and an older server passes over fields that it does not know.
  - targets: [nats-jetstream]
    versions: ">=2.11, <2.12"
    status: refused
    code: "10025"
    answer: No such priority policy yet
    because: The prioritized policy came in 2.12.
  - targets: [nats-jetstream]
    versions: ">=2.12"
    facts: {priority_1_got: 20, priority_5_got: 0}
    answer: The lower number gets all 20
    because: A prioritized consumer serves the waiting pull with the lowest number first.
  - targets: [rabbitmq-classic, rabbitmq-quorum]
    facts: {priority_1_got: 0, priority_5_got: 20}
    answer: The higher number gets all 20
    because: A queue turns to a lower priority only when every higher one is blocked, as by a full prefetch.
beliefs:
  - says: Classic and quorum queues both support consumer priorities.
    targets: [rabbitmq-classic, rabbitmq-quorum]
    holds_if: priority_5_got == 20
