format: 1
id: first-death-headers
title: A message dies twice
question: An order expires in one queue and is rejected in the next. What do its headers say after each death?
tags: [dead-letters]
targets: [rabbitmq]
sources:
  - https://www.rabbitmq.com/docs/4.2/dlx
steps:
  - queue: {name: parked}
  - queue: {name: review, dead_letter: parked}
  - queue: {name: orders, topics: [orders.created], ttl: 50ms, dead_letter: review}
  - consumer: {name: reviewer, queue: review, on_message: reject}
  - consumer: {name: auditor, queue: parked}
  - publish: {topic: orders.created}
  - await: {until: 'stored("orders") == 0', within: 10s}
observe:
  # One entry for each of the two deliveries.
  first_queue: map(deliveries("reviewer", "auditor"), .headers["x-first-death-queue"])
  first_reason: map(deliveries("reviewer", "auditor"), .headers["x-first-death-reason"])
  first_exchanges: len(uniq(map(deliveries("reviewer", "auditor"), .headers["x-first-death-exchange"])))
  last_queue: map(deliveries("reviewer", "auditor"), .headers["x-last-death-queue"])
  x_death: map(deliveries("auditor")[0].headers["x-death"] ?? [], [.queue, .reason])
answer: "First death in {first_queue}, last in {last_queue}"
expect:
  - targets: [rabbitmq-classic, rabbitmq-quorum]
    facts:
      first_queue: [orders, orders]
      first_reason: [expired, expired]
      first_exchanges: 1
      x_death: [[review, rejected], [orders, expired]]
    because: The x-first-death headers are written once. x-death gains an entry for each queue and reason, newest first.
  - targets: [rabbitmq-classic, rabbitmq-quorum]
    versions: "<3.13"
    facts: {last_queue: [null, null]}
    answer: x-first-death stays; only x-death has the second
  - targets: [rabbitmq-classic, rabbitmq-quorum]
    versions: ">=3.13"
    facts: {last_queue: [orders, review]}
    answer: x-first-death stays; x-last-death moves on
    because: Since 3.13, every death also rewrites the x-last-death headers.
  - targets: [rabbitmq-stream]
    status: unsupported
beliefs:
  - says: The x-first-death headers never change once they are set.
    targets: [rabbitmq-classic, rabbitmq-quorum]
    holds_if: first_queue == ["orders", "orders"] && first_reason == ["expired", "expired"] && first_exchanges == 1
