format: 1
id: fan-out
title: Three subscribers on a topic
question: Three subscribers listen to one topic, and one leaves halfway. What does each get?
tags: [pubsub]
steps:
  - consumer: {name: stays, topics: [prices.changed], count: 2}
  - consumer: {name: leaves, topics: [prices.changed]}
  - publish: {topic: prices.changed, count: 3}
  - settle
  - stop: leaves
  - publish: {topic: prices.changed, count: 2}
observe:
  first: received("stays-1")
  second: received("stays-2")
  leaver: received("leaves")
answer: "They got {first}, {second} and {leaver}"
expect:
  - facts: {first: [1, 2, 3, 4, 5], second: [1, 2, 3, 4, 5], leaver: [1, 2, 3]}
    answer: Each gets everything sent while it is there
    because: Every subscriber gets a copy of its own.
beliefs:
  - says: Every active subscriber gets every message.
    targets: [nats-core]
    holds_if: first == 1..5 && second == 1..5 && leaver == 1..3
