format: 1
id: message-priority-argument
title: Asking for priority levels
question: A queue is declared with x-max-priority, and gets one order of priority 1, one of 2 and one of 3. Is each level kept apart?
tags: [queue-types, priority]
steps:
  - queue: {name: orders, topics: [orders.created], max_priority: 3}
  - publish: {topic: orders.created, priority: 1}
  - publish: {topic: orders.created, priority: 2}
  - publish: {topic: orders.created, priority: 3}
  - consumer: {name: worker, queue: orders, prefetch: 1}
observe:
  delivered: received("worker")
answer: "Delivered: {delivered}"
expect:
  - targets: [nats]
    status: unsupported
  - targets: [rabbitmq-classic]
    facts: {delivered: [3, 2, 1]}
    answer: They come highest first
    because: A classic queue keeps a sub-queue for each priority up to x-max-priority.
  - targets: [rabbitmq-quorum, rabbitmq-stream]
    status: refused
    code: "406"
    answer: This type does not take x-max-priority
    because: Only a classic queue lets its declarer choose the number of priorities.
  - targets: [kafka]
    status: unsupported
beliefs:
  - says: Only a classic queue takes x-max-priority.
    targets: [rabbitmq-quorum, rabbitmq-stream]
    holds_if: status == "refused"
