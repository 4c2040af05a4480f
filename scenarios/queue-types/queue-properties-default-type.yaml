format: 1
id: queue-properties-default-type
title: A queue that names no type
question: A queue is declared without x-queue-type, and takes two orders. Which type does it get, and can a later declaration change that?
tags: [queue-types]
targets: [rabbitmq]
steps:
  - queue: {name: orders, topics: [orders.created], native: {rabbitmq: {arguments: {x-queue-type: null}}}}
  - publish: {topic: orders.created, count: 2}
  - queue: {name: orders, topics: [orders.created], may_fail: true, as: typed}
  - api: {method: GET, path: "/api/queues/{vhost}/orders", as: lookup}
observe:
  queue_type: step("lookup").reply.type
  typed_accepted: step("typed").ok
  still_stored: stored("orders")
answer: "It is {queue_type}; naming the type later is accepted: {typed_accepted}"
expect:
  - targets: [rabbitmq-classic]
    facts: {queue_type: classic, typed_accepted: true, still_stored: 2}
    answer: Classic, and it can be declared again as classic
    because: Classic is the type of a queue that names none, unless the vhost or the node sets another default.
  - targets: [rabbitmq-quorum, rabbitmq-stream]
    facts: {queue_type: classic, typed_accepted: false, still_stored: 2}
    answer: Classic, and declaring it as this type is refused
    because: A queue's type is fixed when it is made. To change it, the queue must be deleted.
beliefs:
  - says: The default queue type is classic.
    holds_if: queue_type == "classic"
