format: 1
id: late-subscriber-queue
title: The queue is there before the publish
question: A queue is declared, two prices are published, and only then does a reader attach. What does it get?
tags: [pubsub]
fixes: late-subscriber
steps:
  - queue: {name: prices, topics: [prices.changed]}
  - publish: {topic: prices.changed, count: 2}
  - settle
  - consumer: {name: reader, queue: prices}
  - publish: {topic: prices.changed}
observe:
  got: received("reader")
harm_if: len(got) < 3
answer: "It got {got}"
expect:
  - targets: [nats-core]
    facts: {got: [3]}
    answer: Still only what is sent after it subscribes
    because: A queue group is nothing but its members, and keeps no message for a later one.
  - targets: [nats-jetstream, rabbitmq]
    facts: {got: [1, 2, 3]}
    answer: All three
    because: The broker keeps a queue's messages until someone reads them.
  - targets: [kafka]
    facts: {got: [1, 2, 3]}
    answer: All three
    because: The group was given a position when it was declared, and the log keeps all that follows it.
