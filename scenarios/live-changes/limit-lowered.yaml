format: 1
id: limit-lowered
title: A limit is lowered below what the queue holds
question: A queue holds five orders when its length is limited to two. Then a sixth comes. Which are left?
tags: [live-changes, limits, trap]
sources:
  - https://github.com/nats-io/nats-server/blob/v2.15.3/server/filestore.go
  - https://github.com/rabbitmq/rabbitmq-server/blob/v4.2.5/deps/rabbit/src/rabbit_amqqueue_process.erl
  - https://github.com/rabbitmq/rabbitmq-server/blob/v4.2.5/deps/rabbit/src/rabbit_fifo.erl
steps:
  - queue: {name: orders, topics: [orders.created]}
  - publish: {topic: orders.created, count: 5}
  - update: {name: orders, max_length: 2}
  - settle
  - record: {at_once: stored("orders")}
  - publish: {topic: orders.created}
observe:
  left: fates("orders").stored
  lost: fate("orders").lost
answer: "{at_once} are left at once; after the sixth, {left}"
expect:
  - targets: [nats-core]
    status: unsupported
  - targets: [nats-jetstream, rabbitmq-classic, rabbitmq-quorum]
    facts: {at_once: 2, left: [5, 6], lost: 0}
    answer: The oldest three are dropped at once
    because: The new limit is applied to what is there, and the default is to drop the oldest.
  - targets: [rabbitmq-stream]
    facts: {at_once: 5, left: [1, 2, 3, 4, 5, 6], lost: 0}
    answer: All stay; the policy is accepted and has no effect
    because: A stream has no length limit.
  - targets: [kafka]
    status: unsupported
beliefs:
  - says: A new limit holds only for messages that come after it.
    targets: [nats-jetstream, rabbitmq-classic, rabbitmq-quorum]
    holds_if: 1 in left
