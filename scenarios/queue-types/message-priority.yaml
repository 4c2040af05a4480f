format: 1
id: message-priority
title: Urgent messages behind routine ones
question: Three routine orders wait in a queue, and then five urgent ones. In what order does a worker get them?
tags: [queue-types, priority]
sources:
  - https://www.rabbitmq.com/docs/4.2/quorum-queues
  - https://github.com/rabbitmq/rabbitmq-server/blob/v4.2.5/deps/rabbit/src/rabbit_fifo.erl
steps:
  - queue:
      name: orders
      topics: [orders.created]
      max_priority: 9
      native: # these two would refuse the argument
        rabbitmq-quorum: {arguments: {x-max-priority: null}}
        rabbitmq-stream: {arguments: {x-max-priority: null}}
  - publish: {topic: orders.created, count: 3, priority: 1}
  - publish: {topic: orders.created, count: 5, priority: 9}
  - consumer: {name: worker, queue: orders, prefetch: 1}
observe:
  delivered: received("worker")
answer: "Delivered: {delivered}"
expect:
  - targets: [nats]
    status: unsupported
  - targets: [rabbitmq-classic]
    facts: {delivered: [4, 5, 6, 7, 8, 1, 2, 3]}
    answer: All the urgent ones come first
    because: With x-max-priority, a classic queue keeps a sub-queue for each priority and empties the highest first.
  - targets: [rabbitmq-quorum]
    versions: "<4.0"
    facts: {delivered: [1, 2, 3, 4, 5, 6, 7, 8]}
    answer: Priority is ignored
    because: Before 4.0, a quorum queue delivers in the order of arrival alone.
  - targets: [rabbitmq-quorum]
    versions: ">=4.0, <4.3"
    facts: {delivered: [4, 5, 1, 6, 7, 2, 8, 3]}
    answer: Two urgent ones come for each routine one
    because: From 4.0 to 4.2, a priority above 4 is high and the rest are normal. They are mixed two to one, so that neither starves.
  - targets: [rabbitmq-quorum]
    versions: ">=4.3"
    facts: {delivered: [4, 5, 6, 7, 8, 1, 2, 3]}
    answer: All the urgent ones come first
    because: From 4.3 a quorum queue has 32 strict priorities, and empties the highest first.
  - targets: [rabbitmq-stream]
    facts: {delivered: [1, 2, 3, 4, 5, 6, 7, 8]}
    answer: Priority is ignored
    because: A stream is read in the order in which it was written.
  - targets: [kafka]
    status: unsupported
beliefs:
  - says: In a classic priority queue, urgent messages overtake the others.
    targets: [rabbitmq-classic]
    holds_if: delivered[0] > 3
  - says: A quorum queue has no message priorities.
    targets: [rabbitmq-quorum]
    holds_if: increasing(delivered)
