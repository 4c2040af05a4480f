format: 1
id: queue-lifetime-exclusive
title: When an exclusive queue goes
question: A worker holds an order from its own durable, exclusive queue, and dies. Could another have joined, and is the queue still there?
tags: [queue-types]
sources:
  - https://www.rabbitmq.com/docs/4.2/queues
steps:
  - queue: {name: orders, topics: [orders.created], exclusive: true}
  - consumer: {name: owner, queue: orders, on_message: hold}
  - consumer: {name: stranger, queue: orders, may_fail: true, as: joining}
  - publish: {topic: orders.created}
  - settle
  - record: {with_its_owner: exists("orders")}
  - crash: owner
  - await: {until: '!exists("orders")', within: 10s}
observe:
  strangers_code: step("joining").code
  after_its_owner: exists("orders")
  delivered: received("owner")
  lost: fates("orders").lost
answer: "Exists after its owner: {after_its_owner}; lost: {lost}"
expect:
  - targets: [nats]
    status: unsupported
  - targets: [rabbitmq-classic]
    facts: {strangers_code: "405", with_its_owner: true, after_its_owner: false, delivered: [1], lost: [1]}
    answer: Nobody can join; it goes with its owner, order and all
    because: An exclusive queue belongs to the connection that declared it, and is deleted with it even if it is durable.
  - targets: [rabbitmq-quorum, rabbitmq-stream]
    status: refused
    code: "406"
    answer: This type cannot be exclusive
    because: Only a classic queue can be exclusive.
  - targets: [kafka]
    status: unsupported
beliefs:
  - says: An exclusive queue is deleted when its connection ends.
    targets: [rabbitmq-classic]
    holds_if: with_its_owner && !after_its_owner
  - says: No other connection can use an exclusive queue.
    targets: [rabbitmq-classic]
    holds_if: strangers_code == "405"
