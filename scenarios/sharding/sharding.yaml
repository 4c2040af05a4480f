format: 1
id: sharding
title: 3,000 keys over three shards
question: Orders for 3,000 customers go to three shards, each with a worker. Is each done once, and are the shards even?
tags: [core, sharding]
fixes: shard-assignment-too-few
steps:
  - queue: {name: orders, topics: [orders.*], shards: 3}
  - consumer: {name: worker, queue: orders, count: 3}
  - publish: {topic: "orders.customer-{n}", count: 3000, confirm: batch}
observe:
  each_once: sort(received("worker")) == 1..3000
  busy_workers: len(uniq(map(deliveries("worker"), .consumer)))
  # A fair hash leaves a shard outside 850 to 1,150 less than once in ten million sets of keys.
  even: all(values(counts(map(deliveries("worker"), .consumer))), abs(# - 1000) <= 150)
  queue_exists: exists("orders")
measure:
  shares: counts(map(deliveries("worker"), .consumer))
figures:
  - {name: shares, says: Orders by worker}
harm_if: not each_once
answer: "{busy_workers} workers got {shares}"
expect:
  - facts: {each_once: true, busy_workers: 3, even: true}
    answer: Each order once, spread about evenly
    because: A hash of the key picks the shard, and each worker reads one shard.
  - targets: [rabbitmq-classic]
    facts: {queue_exists: false}
    because: The plugin turns a consumer of the exchange's name into a consumer of one shard.
beliefs:
  - says: Hashing the key spreads messages about evenly over the shards.
    holds_if: even
  - says: Consumers of the sharding plugin's pseudo-queue get every message, although no such queue exists.
    targets: [rabbitmq-classic]
    holds_if: each_once && !queue_exists
