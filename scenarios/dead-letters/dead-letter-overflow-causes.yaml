format: 1
id: dead-letter-overflow-causes
title: Every cause of a dead letter
question: One order expires, one overflows, one is rejected and one is requeued again and again. Which become dead letters?
tags: [dead-letters]
sources:
  - https://github.com/nats-io/nats-server/blob/v2.15.3/server/consumer.go
steps:
  - queue: {name: dead}
  - queue: {name: quotes, topics: [quotes.created], ttl: 100ms, dead_letter: dead}
  - queue:
      name: orders
      topics: [orders.created]
      max_length: 2
      delivery_limit: 2
      dead_letter: dead
      native: {rabbitmq-classic: {arguments: {x-delivery-limit: null}}} # it would refuse the limit
  - consumer: {name: auditor, queue: dead}
  - publish: {topic: quotes.created}
  - publish: {topic: orders.created, count: 3}
  - consumer: {name: worker, queue: orders, on_message: [reject, requeue], stop_after: 6}
  - await: {until: 'stored("quotes") == 0', within: 10s}
observe:
  dead_letters: sort(received("auditor"))
  reasons: map(sortBy(deliveries("auditor"), .n), .reason)
answer: "Causes: {reasons}"
expect:
  - targets: [nats-core, rabbitmq-stream, kafka]
    status: unsupported
  - targets: [nats-jetstream]
    facts: {dead_letters: [3, 4], reasons: [terminated, max_deliver]}
    answer: "Two: a terminate and the delivery limit"
    because: >-
      A terminate and the delivery limit each send an advisory, and leave the message to be copied. Expiry and overflow
      delete it, and send an advisory only if a consumer awaits an ack for it.
  - targets: [rabbitmq-classic]
    facts: {dead_letters: [1, 2, 3], reasons: [expired, maxlen, rejected]}
    answer: "Three: expiry, overflow and a reject"
    because: A classic queue has no delivery limit, so requeues alone never make a dead letter.
  - targets: [rabbitmq-quorum]
    versions: "<4.3"
    facts: {dead_letters: [1, 2, 3, 4], reasons: [expired, maxlen, rejected, delivery_limit]}
    answer: "Four: expiry, overflow, a reject and the delivery limit"
    because: A quorum queue also dead-letters a message that has come back more often than its limit allows.
  - targets: [rabbitmq-quorum]
    versions: ">=4.3"
    facts: {dead_letters: [1, 2, 3], reasons: [expired, maxlen, rejected]}
    answer: "Three: a requeue by basic.nack does not count towards the limit"
    because: From 4.3 the delivery limit counts a basic.reject or a closed channel, and this worker requeues with basic.nack.
beliefs:
  - says: &three-causes "A message is dead-lettered for just three causes: it expired, it overflowed or it was rejected."
    targets: [rabbitmq-classic]
    holds_if: &three sort(uniq(reasons)) == ["expired", "maxlen", "rejected"]
  - says: *three-causes
    targets: [rabbitmq-quorum]
    versions: "<4.3" # later ones have the fourth cause too, but this worker does not bring it about
    holds_if: *three
