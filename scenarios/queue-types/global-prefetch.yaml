format: 1
id: global-prefetch
title: One prefetch for a whole channel
question: Two subscriptions share a channel with a global prefetch of 3, and ack nothing. How many of ten orders do they get in all?
tags: [queue-types, limits]
targets: [nats-jetstream, rabbitmq]
sources:
  - https://www.rabbitmq.com/docs/4.2/quorum-queues
  - https://github.com/rabbitmq/rabbitmq-server/blob/v4.2.5/deps/rabbit/src/rabbit_stream_queue.erl
steps:
  - queue:
      name: orders
      topics: [orders.created]
      native: {nats-jetstream: {consumer: {max_ack_pending: 3}}} # its one limit over several clients
  - publish: {topic: orders.created, count: 10, confirm: batch}
  - consumer: {name: worker, queue: orders, count: 2, prefetch: 3, on_message: hold, only: [nats-jetstream]}
  - consumer:
      name: worker
      queue: orders
      prefetch: 3
      on_message: hold
      only: [rabbitmq]
      native:
        rabbitmq: {global_qos: true, subscriptions: 2}
        rabbitmq-stream: {protocol: amqp} # the stream protocol has no channels
observe:
  held: sort(received("worker"))
answer: "They hold {held}"
expect:
  - targets: [nats-jetstream]
    facts: {held: [1, 2, 3]}
    answer: 3 in all, by the consumer's max_ack_pending
    because: There are no channels, but max_ack_pending bounds what all the clients of one consumer hold together.
  - targets: [rabbitmq-classic]
    versions: "<4.3"
    facts: {held: [1, 2, 3]}
    answer: 3 in all
    because: A classic queue asks the channel's limiter before each delivery, so the subscriptions share one allowance.
  - targets: [rabbitmq-quorum]
    versions: "<4.3"
    status: refused
    code: "540"
    answer: A quorum queue has no global prefetch
    because: A quorum queue gives credit to each consumer alone, and the broker refuses to attach one on such a channel.
  - targets: [rabbitmq-stream]
    versions: "<4.3"
    status: refused
    code: "406"
    answer: Each consumer needs a prefetch of its own
    because: A stream requires a prefetch for the consumer, and the channel's does not count as one.
  - targets: [rabbitmq-classic, rabbitmq-quorum]
    versions: ">=4.3"
    facts: {held: [1, 2, 3, 4, 5, 6]}
    answer: 3 each, with no error
    because: From 4.3 the deprecated feature global_qos is denied by default, and the channel takes the prefetch as one for each consumer.
  - targets: [rabbitmq-stream]
    versions: ">=4.3"
    facts: {held: []}
    answer: It is accepted, and they start after the ten
    because: >-
      From 4.3 the channel takes a global prefetch as one for each consumer, which satisfies the stream. With no offset
      given, a consumer gets only what is published later.
beliefs:
  - says: On a classic queue, a global prefetch is shared by the channel's consumers.
    targets: [rabbitmq-classic]
    holds_if: len(held) == 3
  - says: A quorum queue does not support a global prefetch.
    targets: [rabbitmq-quorum]
    holds_if: status == "refused" || len(held) > 3
