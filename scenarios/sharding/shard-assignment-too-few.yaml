format: 1
id: shard-assignment-too-few
title: Fewer consumers than shards
question: Three shards have two workers. What becomes of the third shard's orders?
tags: [sharding, trap]
steps:
  - queue: {name: orders, topics: [orders.*], shards: 3}
  - consumer: {name: worker, queue: orders, count: 2}
  - publish: {topic: "orders.customer-{n}", count: 90, confirm: batch}
observe:
  shards_read: len(uniq(map(deliveries("worker"), .shard)))
  some_wait: fate("orders").stored > 0
  some_lost: fate("orders").lost > 0
  done_twice: fate("orders").duplicated
measure:
  unread: 90 - fate("orders").done
figures:
  - {name: unread, says: "Orders not read, of 90"}
harm_if: some_wait || some_lost
answer: "{unread} of 90 are not read"
expect:
  - targets: [nats-core]
    facts: {shards_read: 2, some_wait: false, some_lost: true, done_twice: 0}
    answer: They are lost
    because: A partition is just a subject, and nobody subscribes to the third.
  - targets: [nats-jetstream, rabbitmq]
    facts: {shards_read: 2, some_wait: true, some_lost: false, done_twice: 0}
    answer: They wait, unread, with no error
    because: A consumer that takes one shard reads only that one, and the broker hands it no other.
  - targets: [kafka]
    facts: {shards_read: 3, some_wait: false, some_lost: false, done_twice: 0}
    answer: They are done; the group assigns every shard
    because: The group shares out all partitions among the members that it has, so a worker can have several.
