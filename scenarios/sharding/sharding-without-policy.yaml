format: 1
id: sharding-without-policy
title: The sharding policy was forgotten
question: The sharding exchange is declared, but no policy makes its shards. What do publishers and consumers see?
tags: [sharding, trap]
targets: [rabbitmq-classic]
steps:
  - queue: {name: orders, topics: [orders.*], shards: 3, native: {rabbitmq-classic: {policy: null}}}
  - publish: {topic: "orders.customer-{n}", count: 10, confirm: batch}
  - consumer: {name: worker, queue: orders, may_fail: true, as: attach}
observe:
  confirmed: len(sent("confirmed"))
  consumer_code: step("attach").code
  delivered: len(received("worker"))
answer: "{confirmed} of 10 were confirmed, and {delivered} delivered"
expect:
  - facts: {confirmed: 10, consumer_code: "404", delivered: 0}
    answer: Publishes are confirmed and dropped; no queue exists
    because: Only the policy makes the shard queues, so the exchange has nowhere to route to.
