format: 1
id: delay-queue-requeue
title: A worker asks for a message again later
question: A worker gives one order back for 2 s, and the next for 100 ms. Does the short delay overtake the long one?
tags: [delay]
sources:
  - https://github.com/nats-io/nats-server/blob/v2.15.3/server/consumer.go
steps:
  - queue: {name: orders, topics: [orders.created]}
  - publish: {topic: orders.created, count: 2}
  - consumer: {name: worker, queue: orders, on_message: [{requeue: 2s}, {requeue: 100ms}, ack]}
  - await: {until: 'len(acked("worker")) >= 2', within: 10s}
observe:
  delivered: received("worker")
  # The margin allows for the broker's clock, which is not the lab's.
  long_delay_kept: deliveries("worker")[-1].at - deliveries("worker")[0].at > 1900
answer: "Delivered: {delivered}"
expect:
  - targets: [nats-core, rabbitmq, kafka-share]
    status: unsupported
  - targets: [nats-jetstream]
    facts: {delivered: [1, 2, 2, 1], long_delay_kept: true}
    answer: The short one comes first; the long one waits its time
    because: A negative ack can carry a delay, and the consumer keeps a deadline for each pending message.
  - targets: [kafka-consumer]
    facts: {delivered: [1, 1, 1, 2], long_delay_kept: true}
    answer: No; the first delay holds up the partition
    because: The recipe seeks back to the record and pauses its partition, so nothing behind it is read meanwhile.
