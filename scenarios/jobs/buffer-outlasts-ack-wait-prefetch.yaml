format: 1
id: buffer-outlasts-ack-wait-prefetch
title: A buffer of one keeps messages from timing out
question: Eight orders wait, and a worker takes 200 ms for each under an ack timeout of 1 s. Its client asks for one at a time. Does any time out?
tags: [jobs]
fixes: buffer-outlasts-ack-wait
targets: [nats-jetstream, rabbitmq-classic, rabbitmq-quorum, kafka]
sources:
  - https://github.com/nats-io/nats.go/blob/v1.56.0/jetstream/pull.go
steps:
  - queue: {name: orders, topics: [orders.created], ack_timeout: 1s}
  - publish: {topic: orders.created, count: 8}
  - consumer: {name: worker, queue: orders, work: 200ms, prefetch: 1, may_fail: true, native: {nats-jetstream: {client: consume}}}
observe:
  timed_out: count(deliveries("worker"), .redelivered) > 0 || len(disconnects("worker")) > 0
  last_done_twice: 8 in fates("orders").duplicated
harm_if: timed_out
answer: "Timed out in the buffer: {timed_out}"
expect:
  - facts: {timed_out: false, last_done_twice: false}
    answer: None times out
    because: The broker sends a message only when the worker is ready for it, so its timeout covers nothing but its own work.
