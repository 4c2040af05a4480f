format: 1
id: sharding-across-nodes-local-workers
title: Workers for the sharding plugin on every node
question: With two shards a node and two workers on each of three nodes, is every order done?
tags: [cluster, sharding]
targets: [rabbitmq-classic]
fixes: sharding-across-nodes
sources:
  - https://github.com/rabbitmq/rabbitmq-server/blob/v4.2.5/deps/rabbitmq_sharding/src/rabbit_sharding_interceptor.erl
nodes: 3
timeout: 3m
steps:
  - queue: {name: orders, topics: [orders.*], shards: 2}
  - consumer: {name: first, queue: orders, count: 2, node: 1}
  - consumer: {name: second, queue: orders, count: 2, node: 2}
  - consumer: {name: third, queue: orders, count: 2, node: 3}
  - publish: {topic: "orders.customer-{n}", count: 600, confirm: batch, node: 1}
observe:
  each_once: sort(received("orders")) == 1..600
  busy_workers: len(uniq(map(deliveries("orders"), .consumer)))
measure:
  shares: counts(map(deliveries("orders"), .consumer))
figures:
  - {name: shares, says: Orders by worker}
harm_if: not each_once
answer: "{busy_workers} workers got {shares}"
expect:
  - facts: {each_once: true, busy_workers: 6}
    answer: Yes, each order once, over all six workers
    because: The plugin gives each consumer the local shard with the fewest consumers, so two on a node cover both of its shards.
