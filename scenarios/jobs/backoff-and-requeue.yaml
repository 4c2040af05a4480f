format: 1
id: backoff-and-requeue
title: A queue's own backoff, and a requeue
question: A queue has a backoff of 1.5 s. Does a message that its worker gives back wait that long, or only one that times out?
tags: [jobs, trap]
sources:
  - https://github.com/nats-io/nats-server/blob/v2.15.3/server/consumer.go
  - https://github.com/rabbitmq/rabbitmq-server/blob/v4.3.5/deps/rabbit/src/rabbit_fifo.erl
steps:
  - queue: {name: orders, topics: [orders.created], backoff: [1500ms], delivery_limit: 5}
  - consumer: {name: worker, queue: orders, on_message: [requeue, hold, ack], only: [nats]}
  - consumer: {name: worker, queue: orders, on_message: [requeue, ack], only: [rabbitmq, kafka]}
  - publish: {topic: orders.created}
  - await: {until: len(acked("worker")) == 1, within: 20s}
observe:
  delivered: len(received("worker"))
  requeue_waits: deliveries("worker")[1].at - deliveries("worker")[0].at > 1400
  timeout_waits: 'delivered < 3 ? null : deliveries("worker")[2].at - deliveries("worker")[0].at > 1400'
answer: "A requeue waits: {requeue_waits}"
expect:
  - targets: [nats-core, rabbitmq-classic, rabbitmq-stream, kafka]
    status: unsupported
  - targets: [nats-jetstream]
    facts: {delivered: 3, requeue_waits: false, timeout_waits: true}
    answer: Only a time-out waits; a requeue comes back at once
    because: The backoff takes the place of the ack wait. A nak with no delay of its own puts the message straight back in line.
  - targets: [rabbitmq-quorum]
    versions: "<4.3"
    status: unsupported
  - targets: [rabbitmq-quorum]
    versions: ">=4.3"
    facts: {delivered: 2, requeue_waits: true}
    answer: A requeue waits
    because: From 4.3 a quorum queue with delayed retries sets each returned message aside for at least its least delay.
beliefs:
  - says: With a backoff, a failed message does not come straight back.
    targets: [nats-jetstream, rabbitmq-quorum]
    holds_if: requeue_waits
