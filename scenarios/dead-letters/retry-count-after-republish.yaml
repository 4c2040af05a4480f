format: 1
id: retry-count-after-republish
title: Counting retries when a client republishes
question: An order is rejected three times, and a client republishes each dead letter with its headers. Does x-death count to three?
tags: [dead-letters, known-change, trap]
sources:
  - https://github.com/rabbitmq/rabbitmq-server/issues/10709
  - https://github.com/rabbitmq/rabbitmq-server/pull/11339
targets: [rabbitmq]
steps:
  - queue: {name: dead}
  - queue: {name: orders, topics: [orders.created], dead_letter: dead}
  - consumer: {name: worker, queue: orders, on_message: reject}
  - consumer:
      name: retrier
      queue: dead
      on_message: [{republish: orders.created}, {republish: orders.created}, ack]
  - publish: {topic: orders.created}
observe:
  rejected: rejected("worker")
  death_counts: map(deliveries("retrier"), .headers["x-death"][0].count)
harm_if: death_counts != [1, 2, 3]
answer: "x-death counts {death_counts}"
expect:
  - targets: [rabbitmq-classic, rabbitmq-quorum]
    versions: "<3.13.0 || >=3.13.3 <4.0"
    facts: {rejected: [1, 1, 1], death_counts: [1, 2, 3]}
    answer: "The count goes on: 1, 2, 3"
    because: The broker reads the x-death header that a client publishes, and adds to its count.
  - targets: [rabbitmq-classic, rabbitmq-quorum]
    versions: ">=3.13.0 <3.13.3 || >=4.0"
    facts: {rejected: [1, 1, 1], death_counts: [1, 1, 1]}
    answer: The count starts again at 1 each time
    because: The broker keeps deaths in annotations of its own, and does not read a client's x-death. A cap on this count is never reached.
  - targets: [rabbitmq-stream]
    status: unsupported
beliefs:
  - says: x-death keeps counting when a client republishes a dead letter with its headers.
    targets: [rabbitmq-classic, rabbitmq-quorum]
    holds_if: death_counts == [1, 2, 3]
