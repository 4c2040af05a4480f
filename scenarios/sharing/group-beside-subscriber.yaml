format: 1
id: group-beside-subscriber
title: A subscriber beside a group
question: An auditor subscribes to the topic that two workers share. What does it get, and do the workers notice?
tags: [sharing]
steps:
  - queue: {name: packers, topics: [orders.created]}
  - consumer: {name: packer, queue: packers, count: 2}
  - consumer: {name: auditor, topics: [orders.created]}
  - publish: {topic: orders.created, count: 40, confirm: batch}
observe:
  auditor_got_all: received("auditor") == 1..40
  group_deliveries: len(received("packers"))
  group_got_all: sort(uniq(received("packers"))) == 1..40
answer: "Of 40 orders the group got {group_deliveries} deliveries; the auditor got all: {auditor_got_all}"
expect:
  - targets: [nats, rabbitmq-classic, rabbitmq-quorum]
    facts: {auditor_got_all: true, group_deliveries: 40, group_got_all: true}
    answer: It gets all 40, and the group still gets each once
    because: The group as a whole is one subscriber, and every subscriber gets its own copy.
  - targets: [rabbitmq-stream]
    facts: {auditor_got_all: true, group_deliveries: 80, group_got_all: true}
    answer: It gets all 40, as does each worker
    because: Readers of a stream do not share it, with or without an auditor.
  - targets: [kafka]
    facts: {auditor_got_all: true, group_deliveries: 40, group_got_all: true}
    answer: It gets all 40, and the group still gets each once
    because: The auditor is a group of its own, and each group has its own place in the log.
beliefs:
  - says: A plain subscriber gets every message, and does not disturb a queue group on the same subject.
    targets: [nats-core]
    holds_if: auditor_got_all && group_got_all && group_deliveries == 40
