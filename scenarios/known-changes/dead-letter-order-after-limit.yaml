format: 1
id: dead-letter-order-after-limit
title: The order of dead letters that overflow together
question: A queue holds five orders when its length is limited to two, and a sixth comes. In what order are the oldest four dead-lettered?
tags: [known-change, dead-letters, limits]
targets: [rabbitmq-classic, rabbitmq-quorum]
sources:
  - https://github.com/rabbitmq/rabbitmq-server/pull/14926
steps:
  - queue: {name: failed}
  - queue: {name: orders, topics: [orders.created], dead_letter: failed}
  - publish: {topic: orders.created, count: 5}
  - update: {name: orders, max_length: 2}
  - publish: {topic: orders.created}
  - settle
  - consumer: {name: reader, queue: failed}
observe:
  order: received("reader")
answer: "They come as {order}"
expect:
  - targets: [rabbitmq-classic]
    facts: {order: [1, 2, 3, 4]}
    because: A classic queue dead-letters each message as it takes it from the head.
  - targets: [rabbitmq-quorum]
    versions: "<=4.1.3"
    facts: {order: [3, 2, 1, 4]}
    because: >-
      The three that the new limit drops are gathered in one list, each in front of the one before, and sent in that order.
      The fourth is dropped alone, by the sixth order.
  - targets: [rabbitmq-quorum]
    versions: ">=4.2.1"
    facts: {order: [1, 2, 3, 4]}
    because: Each dropped message goes to the end of the list.
