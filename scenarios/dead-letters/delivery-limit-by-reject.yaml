format: 1
id: delivery-limit-by-reject
title: Two ways to give a message back
question: >-
  Under a delivery limit of 3, one worker requeues with basic.reject and another with basic.nack. Does the limit
  count both?
tags: [dead-letters, failure, known-change, trap]
targets: [rabbitmq-quorum]
sources:
  - https://github.com/rabbitmq/rabbitmq-server/blob/v4.3.5/deps/rabbit/src/rabbit_channel.erl
  - https://github.com/rabbitmq/rabbitmq-server/blob/v4.3.5/deps/rabbit/src/rabbit_fifo.erl
steps:
  - queue: {name: poison}
  - queue: {name: orders, topics: [orders.created], delivery_limit: 3, dead_letter: poison}
  - queue: {name: refunds, topics: [refunds.created], delivery_limit: 3, dead_letter: poison}
  - consumer: {name: auditor, queue: poison}
  - consumer: {name: rejecter, queue: orders, on_message: requeue, stop_after: 20, native: {rabbitmq: {method: reject}}}
  - consumer: {name: nacker, queue: refunds, on_message: requeue, stop_after: 20, native: {rabbitmq: {method: nack}}}
  - publish: {topic: orders.created}
  - publish: {topic: refunds.created}
observe:
  by_reject: len(received("rejecter"))
  by_nack: len(received("nacker"))
  dead_letters: sort(received("auditor"))
answer: "{by_reject} deliveries by reject, {by_nack} by nack"
expect:
  - versions: "<4.3"
    facts: {by_reject: 4, by_nack: 4, dead_letters: [1, 2]}
    answer: Both count; each is dead-lettered after 4 deliveries
    because: The channel hands either method to the queue as the same return, and the queue counts every return.
  - versions: ">=4.3"
    facts: {by_reject: 4, by_nack: 20, dead_letters: [1]}
    answer: Only basic.reject counts; by nack it is still coming after 20
    because: From 4.3 basic.reject marks the delivery as failed and basic.nack does not, and the limit counts failed deliveries.
beliefs:
  - says: For one message, basic.nack and basic.reject do the same.
    holds_if: by_reject == by_nack
  - says: A delivery limit ends a poison message, however the worker gives it back.
    holds_if: dead_letters == [1, 2]
