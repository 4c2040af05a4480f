format: 1
id: policies
title: One policy for the TTL, another for dead letters
question: A TTL policy and a dead-letter policy both match every queue. Does an order that expires become a dead letter?
tags: [dead-letters, expiry, policies, trap]
targets: [rabbitmq]
sources:
  - https://www.rabbitmq.com/docs/4.2/policies
  - https://github.com/rabbitmq/rabbitmq-server/blob/v4.2.5/deps/rabbit/src/rabbit_policy.erl
steps:
  - api: {method: PUT, path: "/api/policies/{vhost}/ttl", body: {pattern: ".*", apply-to: queues, definition: {message-ttl: 300}}}
  - api: {method: PUT, path: "/api/policies/{vhost}/dlx", body: {pattern: ".*", apply-to: queues, definition: {dead-letter-exchange: amq.fanout}}}
  - queue: {name: dead}
  - api: {method: POST, path: "/api/bindings/{vhost}/e/amq.fanout/q/dead", body: {}}
  - queue: {name: orders, topics: [orders.created]}
  - consumer: {name: auditor, queue: dead}
  # A reject shows whether the dead-letter policy is in force, and an unread order whether the TTL is.
  - consumer: {name: worker, queue: orders, on_message: reject}
  - publish: {topic: orders.created}
  - settle
  - stop: worker
  - publish: {topic: orders.created}
  - await: {until: stored("orders") == 0, within: 2s, as: expiry}
observe:
  rejected: rejected("worker")
  # The broker does not promise which of two equal policies wins, so only their number is a fact.
  policies_in_force: count([1 in received("auditor"), step("expiry").ok])
  expired_is_dead_lettered: 2 in received("auditor")
harm_if: not expired_is_dead_lettered
answer: "{policies_in_force} of 2 policies in force"
expect:
  - targets: [rabbitmq-classic, rabbitmq-quorum]
    facts: {rejected: [1], policies_in_force: 1, expired_is_dead_lettered: false}
    answer: "No: only one of the two policies is in force"
    because: >-
      At most one ordinary policy applies to a queue, the one of highest priority, and a tie may go either way. Two
      ordinary policies are not merged; only an operator policy is merged with the winner.
  - targets: [rabbitmq-stream]
    status: unsupported
beliefs:
  - says: A TTL policy and a dead-letter policy, each on ".*", work together.
    targets: [rabbitmq-classic, rabbitmq-quorum]
    holds_if: expired_is_dead_lettered
