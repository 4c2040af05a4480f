format: 1
id: queue-lifetime
title: When an auto-delete queue goes
question: An auto-delete queue waits with an order, gains two workers and loses them one by one. When is it deleted?
tags: [queue-types]
sources:
  - https://www.rabbitmq.com/docs/4.2/queues
steps:
  - queue: {name: orders, topics: [orders.created], auto_delete: true}
  - publish: {topic: orders.created}
  - settle
  - record: {before_any_worker: exists("orders")}
  - consumer: {name: first, queue: orders}
  - settle
  - consumer: {name: second, queue: orders}
  - stop: first
  - settle
  - record: {with_one_left: exists("orders")}
  - stop: second
  - await: {until: '!exists("orders")', within: 10s}
observe:
  after_the_last: exists("orders")
  delivered: received("orders")
answer: "Exists before any worker: {before_any_worker}; with one left: {with_one_left}; after the last: {after_the_last}"
expect:
  - targets: [nats-core]
    facts: {before_any_worker: false, with_one_left: true, after_the_last: false, delivered: []}
    answer: It exists only while it has a member
    because: A queue group is nothing but its subscriptions, so no group was there to take the order.
  - targets: [nats-jetstream]
    status: unsupported
  - targets: [rabbitmq-classic]
    facts: {before_any_worker: true, with_one_left: true, after_the_last: false, delivered: [1]}
    answer: When its last worker leaves, and not before it had one
    because: Auto-delete is set off by the departure of the last consumer, not by having none.
  - targets: [rabbitmq-quorum, rabbitmq-stream]
    status: refused
    code: "406"
    answer: This type cannot be auto-delete
    because: Only a classic queue can be auto-delete.
  - targets: [kafka]
    status: unsupported
beliefs:
  - says: An auto-delete queue goes when its last consumer leaves.
    targets: [rabbitmq-classic]
    holds_if: with_one_left && !after_the_last
  - says: An auto-delete queue stays until it has had a consumer.
    targets: [rabbitmq-classic]
    holds_if: before_any_worker && delivered == [1]
