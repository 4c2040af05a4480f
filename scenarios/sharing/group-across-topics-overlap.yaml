format: 1
id: group-across-topics-overlap
title: One group name on overlapping topics
question: Two services both call their group "workers", one on orders.* and one on orders.created. Does each get every new order?
tags: [sharing, trap]
steps:
  - queue: {name: workers, topics: [orders.*]}
  - consumer: {name: auditor, queue: workers}
  - queue: {name: workers, topics: [orders.created]}
  - consumer: {name: packer, queue: workers}
  - publish: {topic: orders.created, count: 40, confirm: batch}
observe:
  delivered: len(received("workers"))
  both_got_some: len(received("auditor")) > 0 && len(received("packer")) > 0
answer: "40 orders made {delivered} deliveries"
expect:
  - targets: [nats-core]
    facts: {delivered: 40, both_got_some: true}
    answer: No; they split the orders between them
    because: The server merges all matching subscriptions of one group name, whatever their subjects, and picks one.
  - targets: [nats-jetstream]
    status: refused
    code: "10148"
    answer: The second service is refused; the name is taken
    because: The name is one durable consumer, and creating it again with another filter is an error. Create-or-update would replace the filter instead.
  - targets: [rabbitmq-classic, rabbitmq-quorum]
    facts: {delivered: 40, both_got_some: true}
    answer: No; they split the orders between them
    because: One name is one queue, which takes a message once however many of its topics match.
  - targets: [rabbitmq-stream]
    facts: {delivered: 80, both_got_some: true}
    answer: Yes; each reads all 40
    because: The stream stores each order once, and each reader gets the whole log.
  - targets: [kafka-share]
    status: unsupported
  - targets: [kafka-consumer]
    facts: {delivered: 40, both_got_some: false}
    answer: No; one of them gets all 40
    because: They are one group, which gives the topic's only partition to one of the members that subscribe to it.
beliefs:
  - says: A group's name has no effect across different subjects.
    targets: [nats-core]
    holds_if: delivered == 80
