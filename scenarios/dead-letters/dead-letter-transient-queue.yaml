format: 1
id: dead-letter-transient-queue
title: The dead-letter queue is not durable
question: A durable queue dead-letters into a queue that is not durable. Is that allowed, and do the dead letters arrive?
tags: [dead-letters]
steps:
  # Of RabbitMQ's queue types, only a classic queue can be transient.
  - queue: {name: dead, durable: false, native: {rabbitmq-quorum: {arguments: {x-queue-type: classic}}}}
  - queue: {name: orders, topics: [orders.created], dead_letter: dead}
  - consumer: {name: worker, queue: orders, on_message: reject}
  - publish: {topic: orders.created, count: 2}
  - settle
  - consumer: {name: auditor, queue: dead}
observe:
  dead_letters: received("auditor")
answer: "Dead letters: {dead_letters}"
expect:
  - targets: [nats-core, rabbitmq-stream]
    status: unsupported
  - targets: [nats-jetstream]
    facts: {dead_letters: [1, 2]}
    answer: Application code copies them to a memory stream
    because: The recipe publishes a copy like any client, so a stream of either storage can take it.
  - targets: [rabbitmq-classic, rabbitmq-quorum]
    versions: "<4.3"
    facts: {dead_letters: [1, 2]}
    answer: It is allowed, and both arrive
    because: Dead letters go to an exchange, which routes to any queue that is bound to it. Durability matters only at a restart.
  - targets: [rabbitmq-classic, rabbitmq-quorum]
    versions: ">=4.3"
    status: refused
    code: "541"
    answer: No queue may be transient, unless it is exclusive
    because: >-
      From 4.3 the deprecated feature transient_nonexcl_queues is denied by default. The broker refuses the declare, whatever
      the queue is meant for.
  - targets: [kafka-share]
    versions: "<4.4"
    status: refused
    code: INVALID_CONFIG
    answer: Share groups have no dead letters yet
    because: They came in 4.4, and an older broker does not know the group config that names their topic.
  - targets: [kafka-share]
    versions: ">=4.4"
    facts: {dead_letters: [1, 2]}
    answer: Yes; every topic is durable
    because: Kafka has no transient topics, so the option has no effect.
  - targets: [kafka-consumer]
    facts: {dead_letters: [1, 2]}
    answer: Yes; every topic is durable
    because: Kafka has no transient topics, so the option has no effect.
beliefs:
  - says: A dead-letter queue must be durable, or it gets no dead letters.
    targets: [rabbitmq-classic, rabbitmq-quorum]
    holds_if: dead_letters == []
