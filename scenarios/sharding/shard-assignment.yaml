format: 1
id: shard-assignment
title: Which shard a consumer gets
question: One of three shards has a backlog, and two are empty. Three consumers ask for the pseudo-queue. Which shards do they get?
tags: [sharding]
targets: [rabbitmq-classic]
sources:
  - https://github.com/rabbitmq/rabbitmq-server/blob/v4.2.5/deps/rabbitmq_sharding/src/rabbit_sharding_interceptor.erl
steps:
  - queue: {name: orders, topics: [orders.*], shards: 3}
  - publish: {topic: orders.customer-7, count: 10, confirm: batch}
  - consumer: {name: worker, queue: orders, count: 3}
  - settle
  - record: {backlog_read: len(received("worker"))}
  - publish: {topic: "orders.customer-{n}", count: 60, confirm: batch}
observe:
  shards_of_each: map(values(groupBy(deliveries("worker"), .consumer)), len(uniq(map(#, .shard))))
  shards_read: len(uniq(map(deliveries("worker"), .shard)))
answer: "They read {shards_read} shards, and {backlog_read} of the backlog of 10"
expect:
  - facts: {backlog_read: 10, shards_of_each: [1, 1, 1], shards_read: 3}
    answer: One each, whatever the backlog
    because: The plugin gives a new consumer the local shard that has the fewest consumers.
beliefs:
  - says: A consumer of the pseudo-queue gets the shard with the fewest messages.
    holds_if: backlog_read == 0
  - says: A consumer of the pseudo-queue gets the shard with the fewest consumers.
    holds_if: backlog_read == 10 && shards_of_each == [1, 1, 1] && shards_read == 3
