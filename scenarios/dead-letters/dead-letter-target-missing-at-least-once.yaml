format: 1
id: dead-letter-target-missing-at-least-once
title: At-least-once dead-lettering, with the exchange gone
question: A queue asks for at-least-once dead-lettering, and its dead-letter exchange is deleted. Does it keep a rejected order?
tags: [dead-letters]
fixes: dead-letter-target-missing
targets: [rabbitmq]
steps:
  - queue: {name: dead}
  - queue:
      name: orders
      topics: [orders.created]
      dead_letter: dead
      overflow: reject # without it the strategy is not used
      native: {rabbitmq: {arguments: {x-dead-letter-strategy: at-least-once}}}
  - consumer: {name: auditor, queue: dead}
  - consumer: {name: worker, queue: orders, on_message: reject}
  - publish: {topic: orders.created}
  - await: {until: 'len(received("auditor")) > 0', within: 10s}
  - api: {method: DELETE, path: "/api/exchanges/{vhost}/dlx.dead"}
  - publish: {topic: orders.created}
  - settle
  # A kept dead letter counts in the queue's total, as neither ready nor unacked. The totals are renewed every 5 s.
  - api:
      method: GET
      path: /api/queues/{vhost}?disable_stats=true&enable_queue_totals=true
      until: any(reply, .name == "orders" && .messages == 1 && .messages_ready == 0 && .messages_unacknowledged == 0)
      within: 20s
      as: counters
observe:
  rejected: rejected("worker")
  dead_letters: received("auditor")
  kept_for_retry: find(step("counters").reply, .name == "orders").messages
harm_if: kept_for_retry == 0
answer: "{kept_for_retry} kept for another try"
expect:
  - targets: [rabbitmq-classic]
    status: refused
    code: "406"
    answer: A classic queue has no such strategy
    because: Only a quorum queue takes x-dead-letter-strategy.
  - targets: [rabbitmq-quorum]
    facts: {rejected: [1, 2], dead_letters: [1], kept_for_retry: 1}
    answer: The queue keeps it, to try again
    because: The queue holds a dead letter, apart from its ready messages, until the queues that it is routed to confirm it.
  - targets: [rabbitmq-stream]
    status: unsupported
beliefs:
  - says: With the at-least-once strategy, a quorum queue keeps a dead letter that it cannot route.
    targets: [rabbitmq-quorum]
    holds_if: kept_for_retry == 1
