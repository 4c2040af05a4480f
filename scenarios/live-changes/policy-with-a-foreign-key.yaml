format: 1
id: policy-with-a-foreign-key
title: A policy with one key that the queue's type lacks
question: A policy limits a queue to two messages, and also has a key of another queue type. Is the limit in force?
tags: [live-changes, limits, trap]
targets: [rabbitmq-classic, rabbitmq-quorum]
sources:
  - https://github.com/rabbitmq/rabbitmq-server/blob/v4.2.5/deps/rabbit/src/rabbit_queue_type.erl
  - https://github.com/rabbitmq/rabbitmq-server/blob/v4.2.5/deps/rabbit/src/rabbit_policy.erl
steps:
  - queue: {name: orders, topics: [orders.created]}
  - api:
      method: PUT
      path: /api/policies/{vhost}/limits
      body: {pattern: ^orders$, apply-to: queues, definition: {max-length: 2, delivery-limit: 5}}
      only: [rabbitmq-classic]
  - api:
      method: PUT
      path: /api/policies/{vhost}/limits
      body: {pattern: ^orders$, apply-to: queues, definition: {max-length: 2, queue-mode: lazy}}
      only: [rabbitmq-quorum]
  - publish: {topic: orders.created, count: 5}
observe:
  left: fates("orders").stored
answer: "{left} are left"
expect:
  - facts: {left: [1, 2, 3, 4, 5]}
    answer: No; the policy is accepted, and none of it applies
    because: When it picks a queue's policy, the broker passes over each that has a key which the queue's type does not support.
beliefs:
  - says: A queue ignores the keys of a policy that it does not know, and applies the rest.
    holds_if: len(left) == 2
