format: 1
id: policies-against-arguments
title: A policy disagrees with a queue's arguments
question: A queue asks for a TTL of an hour and one dead-letter queue; a policy sets 100 ms and another. Which wins?
tags: [dead-letters, expiry, policies]
targets: [rabbitmq]
sources:
  - https://github.com/rabbitmq/rabbitmq-server/blob/v4.2.5/deps/rabbit/src/rabbit_amqqueue_process.erl
  - https://github.com/rabbitmq/rabbitmq-server/blob/v4.2.5/deps/rabbit/src/rabbit_quorum_queue.erl
steps:
  - api:
      method: PUT
      path: /api/policies/{vhost}/expiry
      body: {pattern: ^orders$, apply-to: queues, definition: {message-ttl: 100, dead-letter-exchange: amq.fanout}}
  - queue: {name: by-policy}
  - api: {method: POST, path: "/api/bindings/{vhost}/e/amq.fanout/q/by-policy", body: {}}
  - queue: {name: by-argument}
  - queue: {name: orders, topics: [orders.created], ttl: 1h, dead_letter: by-argument}
  - consumer: {name: operator, queue: by-policy}
  - consumer: {name: developer, queue: by-argument}
  - publish: {topic: orders.created, count: 2}
  - await: {until: stored("orders") == 0, within: 10s, as: expiry}
observe:
  expired_early: step("expiry").ok
  to_arguments_queue: received("by-argument")
  to_policys_queue: received("by-policy")
answer: "To the argument's queue: {to_arguments_queue}; to the policy's: {to_policys_queue}"
expect:
  - targets: [rabbitmq-classic, rabbitmq-quorum]
    facts: {expired_early: true, to_arguments_queue: [1, 2], to_policys_queue: []}
    answer: The shorter TTL wins, and the argument's exchange
    because: Of two TTLs the queue takes the lower, whoever set it. For the dead-letter exchange, the argument comes first.
  - targets: [rabbitmq-stream]
    status: refused
    code: "406"
    answer: A stream takes neither argument
    because: A stream takes neither a message TTL nor a dead-letter exchange.
beliefs:
  - says: A queue's arguments always win over a policy.
    targets: [rabbitmq-classic, rabbitmq-quorum]
    holds_if: "!expired_early && to_policys_queue == []"
  - says: A dead-letter exchange given as an argument wins over a policy's.
    targets: [rabbitmq-classic, rabbitmq-quorum]
    holds_if: to_arguments_queue == [1, 2] && to_policys_queue == []
