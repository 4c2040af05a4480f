format: 1
id: expiry-without-dead-letter-mid-queue
title: A message expires behind one that does not
question: Of three orders, only the second has a TTL, of 1 s. Is it gone 3 s later, and does a worker then get it?
tags: [expiry]
sources:
  - https://www.rabbitmq.com/docs/4.2/ttl
steps:
  - queue: {name: orders, topics: [orders.created]}
  - publish: {topic: orders.created}
  - publish: {topic: orders.created, ttl: 1s}
  - publish: {topic: orders.created}
  - await: {until: stored("orders") < 3, within: 3s}
  - record: {still_stored: stored("orders")}
  - consumer: {name: worker, queue: orders}
observe:
  delivered: received("worker")
answer: "{still_stored} still stored; delivered: {delivered}"
expect:
  - targets: [nats-core, kafka]
    status: unsupported
  - targets: [nats-jetstream]
    versions: "<2.11"
    facts: {still_stored: 3, delivered: [1, 2, 3]}
    answer: The TTL is ignored, and it is delivered
    because: Before 2.11, Nats-TTL is a header like any other.
  - targets: [nats-jetstream]
    versions: ">=2.11"
    facts: {still_stored: 2, delivered: [1, 3]}
    answer: It is deleted where it stands, and never delivered
    because: A stream with allow_msg_ttl keeps a deadline for each message, and can delete from its middle.
  - targets: [rabbitmq-classic, rabbitmq-quorum]
    facts: {still_stored: 3, delivered: [1, 3]}
    answer: It still takes up room, but is never delivered
    because: A queue looks for expiry only at its head, so an expired message stays, and is counted, until it gets there.
  - targets: [rabbitmq-stream]
    facts: {still_stored: 3, delivered: [1, 2, 3]}
    answer: The TTL is ignored, and it is delivered
    because: A stream is an append-only log, and does not look at a message's TTL.
beliefs:
  - says: An expired message is never delivered.
    targets: [nats-jetstream, rabbitmq]
    holds_if: 2 not in delivered
  - says: Without a dead-letter queue, an expired message is not deleted.
    targets: [nats-jetstream, rabbitmq-classic, rabbitmq-quorum]
    holds_if: still_stored == 3
