format: 1
id: delivery-limit-lowered
title: A delivery limit is lowered below a message's count
question: >-
  An order has been given back three times when its queue's delivery limit is cut to one. A worker asks again, and
  gives back what it gets. Does the order reach the dead-letter queue?
tags: [known-change, dead-letters, live-changes]
targets: [nats-jetstream, rabbitmq-quorum]
sources:
  - https://github.com/nats-io/nats-server/issues/7148
  - https://github.com/nats-io/nats-server/blob/v2.12.15/server/consumer.go
  - https://github.com/nats-io/nats-server/blob/v2.14.10/server/consumer.go
steps:
  - queue: {name: failed}
  - queue: {name: orders, topics: [orders.created], dead_letter: failed, delivery_limit: 10}
  - publish: {topic: orders.created}
  # From 4.3 a quorum queue's limit counts basic.reject, and not basic.nack.
  - fetch: &try {name: worker, queue: orders, on_message: requeue, native: {rabbitmq: {method: reject}}}
  - settle
  - fetch: *try
  - settle
  - fetch: *try
  - settle
  - update: {name: orders, delivery_limit: 1}
  - fetch: *try
observe:
  delivered: len(received("worker"))
  dead_lettered: fates("orders").dead_lettered
answer: "After {delivered} deliveries, {dead_lettered} is dead-lettered"
expect:
  - targets: [nats-jetstream]
    versions: "<=2.12.15"
    facts: {delivered: 3, dead_lettered: []}
    answer: No; deliveries end, and nobody is told
    because: The advisory is sent only when the count is exactly one above the limit, and this count is already beyond that.
  - targets: [nats-jetstream]
    versions: ">=2.14.10"
    facts: {delivered: 3, dead_lettered: [1]}
    answer: Yes, with no further delivery
    because: The advisory is sent for any count above the limit.
  - targets: [rabbitmq-quorum]
    facts: {delivered: 4, dead_lettered: [1]}
    answer: Yes, after one more delivery
    because: A quorum queue compares the count with its limit when a message is given back, and not when it is handed out.
beliefs:
  - says: A message that is over the delivery limit always becomes a dead letter.
    holds_if: dead_lettered == [1]
