format: 1
id: retry-backoff
title: Retries with growing delays
question: A worker fails an order twice, and asks for it again after 200 ms and then 600 ms. When does it come, and does anybody else get it again?
tags: [jobs, dead-letters]
sources:
  - https://github.com/nats-io/nats-server/blob/v2.15.3/server/consumer.go
  - https://www.rabbitmq.com/docs/4.2/dlx
steps:
  - queue: {name: orders, topics: [orders.created]}
  - queue: {name: audit, topics: [orders.created]}
  - consumer: {name: worker, queue: orders, on_message: {if: attempt < 3, do: {retry: [200ms, 600ms]}}}
  - consumer: {name: auditor, queue: audit}
  - publish: {topic: orders.created}
  - await: {until: len(acked("worker")) == 1, within: 20s}
observe:
  delivered: len(received("worker"))
  # RabbitMQ counts whole milliseconds.
  never_early: 'let at = map(deliveries("worker"), .at); at[1] - at[0] > 199 && at[2] - at[1] > 599'
  broker_counts: map(deliveries("worker"), .broker_attempt)
  bystander_got: received("auditor")
  done: fate("orders").done
measure:
  first_delay_ms: deliveries("worker")[1].at - deliveries("worker")[0].at
  second_delay_ms: deliveries("worker")[2].at - deliveries("worker")[1].at
figures:
  - {name: first_delay_ms, says: The first retry came after, unit: ms, main: true}
  - {name: second_delay_ms, says: The second came after, unit: ms, main: true}
answer: "Delivered {delivered} times; never early: {never_early}"
expect:
  - targets: [nats-core, rabbitmq-stream]
    status: unsupported
  - targets: [nats-jetstream, rabbitmq-classic, rabbitmq-quorum]
    facts: {delivered: 3, never_early: true, bystander_got: [1], done: 1}
  - targets: [nats-jetstream]
    facts: {broker_counts: [1, 2, 3]}
    answer: After each delay, by the broker
    because: A nak can carry a delay, and the consumer counts each delivery.
  - targets: [rabbitmq-classic]
    facts: {broker_counts: [null, null, null]}
    answer: After each delay, through waiting queues
    because: A requeue has no delay, so the worker parks a copy in a queue whose TTL sends it back.
  - targets: [rabbitmq-quorum]
    facts: {broker_counts: [1, 1, 1]}
    answer: After each delay, through waiting queues; the broker counts none
    because: The worker parks a copy in a queue whose TTL sends it back. To the quorum queue each copy is a new message, so no delivery limit ends the retries.
  - targets: [kafka-share]
    facts: {delivered: 3, never_early: true, bystander_got: [1], done: 1, broker_counts: [1, 2, 3]}
    answer: After each delay, and to this group alone
    because: A release has no delay, so the recipe keeps the record locked for that long. Each retry uses up one of its five deliveries.
  - targets: [kafka-consumer]
    facts: {delivered: 3, never_early: true, bystander_got: [1], done: 1, broker_counts: [null, null, null]}
    answer: After each delay, and to this group alone
    because: The recipe moves the record to a retry topic that only this group reads. The broker counts no deliveries.
beliefs:
  - says: A queue's delivery limit counts retries too.
    targets: [nats-jetstream, rabbitmq-quorum]
    holds_if: broker_counts == [1, 2, 3]
