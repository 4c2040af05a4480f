format: 1
id: wildcard-group
title: A group on a wildcard
question: Two workers share orders.*.created. Do they share the orders of every region?
tags: [sharing, wildcards]
steps:
  - queue: {name: packers, topics: [orders.*.created]}
  - consumer: {name: packer, queue: packers, count: 2}
  - publish: {topic: orders.eu.created, count: 30, confirm: batch}
  - publish: {topic: orders.us.created, count: 30, confirm: batch}
  - publish: {topic: orders.eu.shipped}
observe:
  first_got: sort(uniq(map(deliveries("packer-1"), .topic)))
  second_got: sort(uniq(map(deliveries("packer-2"), .topic)))
  delivered: len(received("packers"))
answer: "60 matching orders made {delivered} deliveries"
expect:
  - targets: [nats, rabbitmq]
    facts: {first_got: &both [orders.eu.created, orders.us.created], second_got: *both}
  - targets: [nats, rabbitmq-classic, rabbitmq-quorum]
    facts: {delivered: 60}
    answer: They share all regions, each order once
    because: The wildcard decides what the group takes, and the region plays no part in picking the member.
  - targets: [rabbitmq-stream]
    facts: {delivered: 120}
    answer: Each reads every region's orders
    because: The wildcard binding fills one stream, and each reader gets the whole of it.
  - targets: [kafka-share]
    status: unsupported
  - targets: [kafka-consumer]
    facts: {delivered: 60}
    varies: [first_got, second_got]
    answer: Each region goes to one of them
    because: >-
      Each region is a topic with one partition, which one member owns. Which member that is depends on when each finds the
      new topic.
beliefs:
  - says: A queue group on a wildcard shares the messages of all matching subjects.
    targets: [nats-core]
    holds_if: delivered == 60 && len(first_got) == 2 && len(second_got) == 2
