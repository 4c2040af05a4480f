format: 1
id: dead-letter-routing-key
title: The routing key of a dead letter
question: Two queues dead-letter a message each, and one of them sets x-dead-letter-routing-key. Which keys arrive?
tags: [dead-letters]
targets: [rabbitmq]
steps:
  - queue: {name: dead}
  - queue: {name: orders, topics: [orders.created], ttl: 50ms, dead_letter: dead}
  - queue:
      name: refunds
      topics: [refunds.created]
      ttl: 50ms
      dead_letter: dead
      native: {rabbitmq: {arguments: {x-dead-letter-routing-key: refunds.failed}}}
  - consumer: {name: auditor, queue: dead}
  - publish: {topic: orders.created}
  - publish: {topic: refunds.created}
  - await: {until: 'stored("orders") + stored("refunds") == 0', within: 10s}
observe:
  dead_letters: sort(received("auditor"))
  keys: map(sortBy(deliveries("auditor"), .n), .topic)
  keys_in_x_death: map(sortBy(deliveries("auditor"), .n), .headers["x-death"][0]["routing-keys"][0])
answer: "Keys: {keys}"
expect:
  - targets: [rabbitmq-classic, rabbitmq-quorum]
    facts:
      dead_letters: [1, 2]
      keys: [orders.created, refunds.failed]
      keys_in_x_death: [orders.created, refunds.created]
    answer: Its own, unless replaced; x-death keeps the old one
    because: The queue publishes a dead letter with x-dead-letter-routing-key if it has one, and else with the message's own key.
  - targets: [rabbitmq-stream]
    status: refused
    code: "406"
    answer: A stream has no dead letters
    because: A stream takes neither a message TTL nor a dead-letter exchange.
beliefs:
  - says: A dead letter keeps the routing key that it was published with.
    targets: [rabbitmq-classic, rabbitmq-quorum]
    holds_if: keys[0] == "orders.created"
  - says: x-dead-letter-routing-key replaces a dead letter's routing key.
    targets: [rabbitmq-classic, rabbitmq-quorum]
    holds_if: keys[1] == "refunds.failed"
