format: 1
id: dead-letter-redelivered
title: A dead letter's first delivery
question: An order is rejected once, and goes to the dead-letter queue. Is its first delivery there marked as a redelivery?
tags: [dead-letters]
targets: [nats-jetstream, rabbitmq-classic, rabbitmq-quorum]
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
  - facts: {dead_letters: [1]}
