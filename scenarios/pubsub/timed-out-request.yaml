format: 1
id: timed-out-request
title: The caller gives up
question: A caller waits 200 ms for a payment that takes two seconds. Is the payment made all the same?
tags: [requests, trap]
steps:
  - queue: {name: payments, topics: [payment.make]}
  - consumer: {name: cashier, queue: payments, work: 2s, on_message: reply}
  - request: {topic: payment.make, timeout: 200ms}
observe:
  timed_out: sent("unknown")
  paid: acked("cashier")
answer: "Timed out: {timed_out}; paid: {paid}"
expect:
  - targets: [nats-core, rabbitmq]
    facts: {timed_out: [1], paid: [1]}
    answer: Yes; the caller times out, and the work is done
    because: A time-out happens in the caller alone. Nothing tells the worker, so a retry would pay twice.
  - targets: [nats-jetstream]
    status: unsupported
  - targets: [kafka]
    status: unsupported
beliefs:
  - says: A request that timed out may still be carried out, so the work must be safe to repeat.
    targets: [nats-core, rabbitmq]
    holds_if: timed_out == [1] && paid == [1]
