format: 1
id: policies-combined
title: One policy for both the TTL and dead letters
question: A single policy sets a TTL and a dead-letter exchange. Do orders that expire become dead letters?
tags: [dead-letters, expiry, policies]
fixes: policies
targets: [rabbitmq]
sources:
  - https://github.com/rabbitmq/rabbitmq-server/blob/v4.2.5/deps/rabbit/src/rabbit_policy.erl
  - https://github.com/rabbitmq/rabbitmq-server/blob/v4.2.5/deps/rabbit/src/rabbit_queue_type.erl
  - https://github.com/rabbitmq/rabbitmq-server/blob/v4.2.5/deps/rabbit/src/rabbit_stream_queue.erl
steps:
  - api:
      method: PUT
      path: /api/policies/{vhost}/expiry
      body: {pattern: ^orders$, apply-to: queues, definition: {message-ttl: 100, dead-letter-exchange: amq.fanout}}
  - queue: {name: dead}
  - api: {method: POST, path: "/api/bindings/{vhost}/e/amq.fanout/q/dead", body: {}}
  - queue: {name: orders, topics: [orders.created]}
  - consumer: {name: auditor, queue: dead}
  - publish: {topic: orders.created, count: 2}
  - await: {until: len(received("auditor")) >= 2, within: 3s}
observe:
  dead_letters: received("auditor")
  reasons: uniq(map(deliveries("auditor"), .reason))
  still_stored: stored("orders")
harm_if: len(dead_letters) == 0
answer: "Dead letters: {dead_letters}; {still_stored} still stored"
expect:
  - targets: [rabbitmq-classic, rabbitmq-quorum]
    facts: {dead_letters: [1, 2], reasons: [expired], still_stored: 0}
    answer: Both are dead-lettered, marked expired
    because: All the keys of the one policy that applies are in force.
  - targets: [rabbitmq-stream]
    facts: {dead_letters: [], reasons: [], still_stored: 2}
    answer: The policy is accepted, and nothing expires
    because: >-
      A stream supports neither key, and the broker does not apply a policy to a queue whose type lacks one of its keys.
      The policy is stored with no error, and the stream is passed over.
beliefs:
  - says: A policy can set the TTL and the dead-letter exchange, with no queue arguments.
    targets: [rabbitmq-classic, rabbitmq-quorum]
    holds_if: dead_letters == [1, 2]
