format: 1
id: retry-count-after-republish-loop
title: Counting retries when the broker sends them back
question: A rejected order waits out a TTL in a retry queue, which dead-letters it back. Does x-death count its three rejects?
tags: [dead-letters, expiry]
fixes: retry-count-after-republish
targets: [rabbitmq]
steps:
  - queue: {name: retry, ttl: 50ms, dead_letter: orders}
  - queue: {name: orders, topics: [orders.created], dead_letter: retry}
  - consumer: {name: worker, queue: orders, on_message: [reject, reject, reject, ack]}
  - publish: {topic: orders.created}
  - await: {until: len(acked("worker")) > 0, within: 10s}
observe:
  delivered: received("worker")
  death_counts: map(deliveries("worker")[1:], find(.headers["x-death"] ?? [], .reason == "rejected").count)
harm_if: death_counts != [1, 2, 3]
answer: "x-death counts {death_counts}"
expect:
  - targets: [rabbitmq-classic, rabbitmq-quorum]
    facts: {delivered: [1, 1, 1, 1], death_counts: [1, 2, 3]}
    answer: "The count goes on: 1, 2, 3"
    because: No client publishes the message again, so it keeps the broker's own record of its deaths.
  - targets: [rabbitmq-stream]
    status: unsupported
beliefs:
  - says: In a retry loop of dead-letter exchanges, x-death counts the attempts.
    targets: [rabbitmq-classic, rabbitmq-quorum]
    holds_if: death_counts == [1, 2, 3]
