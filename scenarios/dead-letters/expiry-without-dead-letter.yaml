format: 1
id: expiry-without-dead-letter
title: A message expires with nowhere to go
question: Three orders outlive the TTL of a queue that has no dead-letter queue. Are they deleted, and does a late worker get them?
tags: [expiry]
steps:
  - queue: {name: orders, topics: [orders.created], ttl: 200ms}
  - publish: {topic: orders.created, count: 3}
  - await: {until: stored("orders") == 0, within: 10s}
  - record: {still_stored: stored("orders")}
  - consumer: {name: worker, queue: orders}
observe:
  confirmed: sent("confirmed")
  delivered: received("worker")
answer: "{still_stored} still stored; delivered: {delivered}"
expect:
  - targets: [nats-core]
    status: unsupported
  - targets: [nats-jetstream, rabbitmq-classic, rabbitmq-quorum]
    facts: {confirmed: [1, 2, 3], still_stored: 0, delivered: []}
    answer: All 3 are deleted, and never delivered
    because: Under one TTL for all, the oldest message always expires first, and a timer removes it with no reader attached.
  - targets: [rabbitmq-stream]
    status: refused
    code: "406"
    answer: A stream has no message TTL
    because: A stream ages out whole segments by x-max-age, and refuses x-message-ttl.
  - targets: [kafka]
    facts: {confirmed: [1, 2, 3], still_stored: 0, delivered: []}
    answer: They are deleted, and never delivered
    because: >-
      Retention deletes a segment once its newest record is older than retention.ms. The lab has the broker check every 100
      ms; by default it does so every five minutes.
beliefs:
  - says: An expired message is never delivered.
    targets: [nats-jetstream, rabbitmq-classic, rabbitmq-quorum]
    holds_if: delivered == []
  - says: Without a dead-letter queue, an expired message is not deleted.
    targets: [nats-jetstream, rabbitmq-classic, rabbitmq-quorum]
    holds_if: still_stored > 0
