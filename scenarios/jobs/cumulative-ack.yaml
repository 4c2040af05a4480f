format: 1
id: cumulative-ack
title: One ack for all that came before
question: >-
  One worker holds order 1. Another takes orders 2 to 4, and acks them with one cumulative ack. Then both die.
  Which orders does a third worker get?
tags: [jobs, failure, trap]
targets: [competing]
sources:
  - https://github.com/nats-io/nats-server/blob/v2.15.3/server/consumer.go
  - https://github.com/rabbitmq/rabbitmq-server/blob/v4.2.5/deps/rabbit/src/rabbit_channel.erl
steps:
  # A share group needs no timeout to free what a worker leaves, so its locks keep their default.
  - queue: {name: orders, topics: [orders.created], ack_timeout: 2s, native: {kafka-share: {group: {share.record.lock.duration.ms: 30000}}}}
  - consumer: {name: slow, queue: orders, prefetch: 1, on_message: hold}
  - publish: {topic: orders.created}
  - settle
  - consumer: {name: quick, queue: orders, prefetch: 3, on_message: [hold, hold, ack-all]}
  - publish: {topic: orders.created, count: 3}
  - settle
  - crash: quick
  - crash: slow
  - consumer: {name: successor, queue: orders}
observe:
  acked_at_once: acked("quick")
  rescued: received("successor")
answer: "The third gets {rescued}"
expect:
  - targets: [nats-core]
    status: unsupported
  - targets: [nats-jetstream]
    facts: {acked_at_once: [2, 3, 4], rescued: []}
    answer: None, so order 1 is never done
    because: With the ack policy all, an ack covers every earlier sequence of the consumer, whichever client holds it.
  - targets: [rabbitmq-classic, rabbitmq-quorum]
    facts: {acked_at_once: [2, 3, 4], rescued: [1]}
    answer: Order 1, which the other worker held
    because: Delivery tags belong to a channel, so a multiple ack covers only what came on that one.
  - targets: [kafka-share]
    facts: {acked_at_once: [2, 3, 4], rescued: [1]}
    answer: Order 1; the ack covers only what its sender had
    because: An acknowledgement names a range of offsets, all of which must be locked by the member that sends it.
beliefs:
  - says: A cumulative ack covers only the worker's own messages.
    targets: [nats-jetstream, rabbitmq-classic, rabbitmq-quorum]
    holds_if: rescued == [1]
