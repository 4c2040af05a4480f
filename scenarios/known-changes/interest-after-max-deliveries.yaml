format: 1
id: interest-after-max-deliveries
title: Looking at a message that has run out of deliveries
question: >-
  On an interest stream a worker gives up on an order, which stays for a person to look at.
  A second consumer reads and acks it. Is it still there?
tags: [known-change, dead-letters]
targets: [nats-jetstream]
sources:
  - https://github.com/nats-io/nats-server/issues/6538
  - https://github.com/nats-io/nats-server/pull/6575
steps:
  - queue: {name: orders, topics: [orders.created], delivery_limit: 2, native: &interest {nats-jetstream: {stream: {retention: interest}}}}
  - consumer: {name: worker, queue: orders, on_message: requeue}
  - publish: {topic: orders.created}
  - settle
  - record: {stored_before: stored("orders")}
  - queue: {name: inspection, topics: [orders.created], native: *interest}
  - fetch: {name: viewer, queue: inspection, count: 1}
observe:
  attempts: len(received("worker"))
  viewed: acked("viewer")
  stored_after: stored("orders")
answer: "{stored_after} of 1 is still stored"
expect:
  - facts: {attempts: 2, stored_before: 1, viewed: [1]}
  - versions: "<2.10.26"
    facts: {stored_after: 0}
    answer: Looking at it deletes it
    because: The worker's consumer drops its interest at the delivery limit, so the viewer's ack is the last one that the stream waits for.
  - versions: ">=2.10.26"
    facts: {stored_after: 1}
    answer: It is still there
    because: A message that has run out of deliveries still counts as unacked by the worker's consumer.
