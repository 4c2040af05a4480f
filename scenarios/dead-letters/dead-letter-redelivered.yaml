format: 1
id: dead-letter-redelivered
title: A dead letter's first delivery
question: An order is rejected once, and goes to the dead-letter queue. Is its first delivery there marked as a redelivery?
tags: [dead-letters]
targets: [keeps+competing]
sources:
  - https://github.com/rabbitmq/rabbitmq-server/blob/v4.2.5/deps/rabbit/src/rabbit_fifo.erl
  - https://github.com/rabbitmq/rabbitmq-server/blob/v4.2.5/deps/rabbit/src/rabbit_fifo_client.erl
steps:
  - queue: {name: dead}
  - queue: {name: orders, topics: [orders.created], dead_letter: dead}
  - consumer: {name: auditor, queue: dead}
  - consumer: {name: worker, queue: orders, on_message: reject}
  - publish: {topic: orders.created}
observe:
  dead_letters: received("auditor")
  marked: any(deliveries("auditor"), .redelivered)
answer: "Marked as a redelivery: {marked}"
expect:
  - targets: [nats, rabbitmq]
    facts: {dead_letters: [1]}
  - targets: [nats-jetstream]
    facts: {marked: false}
    answer: "No"
    because: Application code publishes a copy, which is a new message to the broker.
  - &fresh
    targets: [rabbitmq-classic]
    facts: {marked: false}
    answer: "No"
    because: A dead letter enters its new queue as a publish does.
  - {<<: *fresh, targets: [rabbitmq-quorum], versions: "<4.0"}
  - targets: [rabbitmq-quorum]
    versions: ">=4.0"
    facts: {marked: true}
    answer: Yes, though nobody has had it from that queue
    because: >-
      The reject counts as a failed delivery. The dead letter takes that count along, and the quorum queue that it
      enters marks any message with a count.
  - targets: [kafka-share]
    versions: "<4.4"
    status: refused
    code: INVALID_CONFIG
    answer: Share groups have no dead letters yet
    because: They came in 4.4, and an older broker does not know the group config that names their topic.
  - targets: [kafka-share]
    versions: ">=4.4"
    facts: {dead_letters: [1], marked: false}
    answer: "No"
    because: A dead letter is a new record in another topic, so its count of deliveries starts again.
beliefs:
  - says: A message is marked as redelivered only if its queue has delivered it before.
    holds_if: not marked
