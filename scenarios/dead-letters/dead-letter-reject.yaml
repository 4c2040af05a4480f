format: 1
id: dead-letter-reject
title: A worker rejects a message
question: A worker finishes two orders of four and rejects the others. Where do those go, and how are they marked?
tags: [dead-letters]
sources:
  - https://github.com/nats-io/nats-server/blob/v2.15.3/server/consumer.go
steps:
  - queue: {name: dead}
  - queue: {name: orders, topics: [orders.created], dead_letter: dead}
  - consumer: {name: auditor, queue: dead}
  - consumer: {name: worker, queue: orders, on_message: [ack, reject, ack, reject]}
  - publish: {topic: orders.created, count: 4}
observe:
  delivered: received("worker")
  dead_letters: received("auditor")
  reasons: uniq(map(deliveries("auditor"), .reason))
  left_behind: stored("orders")
answer: "Dead letters: {dead_letters}, marked {reasons}"
expect:
  - targets: [nats-core, rabbitmq-stream]
    status: unsupported
  - targets: [nats-jetstream]
    facts: {delivered: [1, 2, 3, 4], dead_letters: [2, 4], reasons: [terminated], left_behind: 4}
    answer: Application code copies them, marked terminated
    because: >-
      Under limits retention a terminated message stays in its stream, and that consumer does not send it again. The
      server only announces it in an advisory.
  - targets: [rabbitmq-classic, rabbitmq-quorum]
    facts: {delivered: [1, 2, 3, 4], dead_letters: [2, 4], reasons: [rejected], left_behind: 0}
    answer: Both are dead-lettered, marked rejected
    because: A reject without requeue moves the message to the queue's dead-letter exchange.
  - targets: [kafka-share]
    versions: "<4.4"
    status: refused
    code: INVALID_CONFIG
    answer: Share groups have no dead letters yet
    because: They came in 4.4, and an older broker does not know the group config that names their topic.
  - targets: [kafka-share]
    versions: ">=4.4"
    facts: {delivered: [1, 2, 3, 4], dead_letters: [2, 4], reasons: [Offset rejected by client.], left_behind: 4}
    answer: To the dead-letter topic, with the broker's reason
    because: The broker writes a record for each, with the reason in the header __dlq.errors.message. The log keeps the originals.
  - targets: [kafka-consumer]
    facts: {delivered: [1, 2, 3, 4], dead_letters: [2, 4], reasons: [rejected], left_behind: 4}
    answer: Only where the worker itself sends them
    because: A consumer group has no reject. The recipe copies the record to another topic, and commits it.
beliefs:
  - says: A rejected message goes to the dead-letter queue, marked "rejected".
    targets: [rabbitmq-classic, rabbitmq-quorum]
    holds_if: dead_letters == [2, 4] && reasons == ["rejected"]
