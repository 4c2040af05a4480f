format: 1
id: single-active-priority-takeover
title: A preferred worker joins a single active one
question: >-
  The active worker is busy with an order when one of higher priority joins, and then gives the order back.
  Who finishes the two orders?
tags: [known-change, sharing]
targets: [rabbitmq-classic, rabbitmq-quorum]
sources:
  - https://github.com/rabbitmq/rabbitmq-server/issues/14141
  - https://github.com/rabbitmq/rabbitmq-server/issues/8261
steps:
  - queue: {name: orders, topics: [orders.created], single_active: true}
  - publish: {topic: orders.created, count: 2}
  - consumer: {name: first, queue: orders, priority: 0, prefetch: 1, work: 1s, on_message: [requeue, ack]}
  - await: len(received("first")) == 1
  - consumer: {name: preferred, queue: orders, priority: 9, prefetch: 1}
  - await: {until: len(acked("orders")) == 2, within: 10s}
observe:
  first_did: sort(acked("first"))
  preferred_did: sort(acked("preferred"))
answer: "The first finishes {first_did}, and the preferred one {preferred_did}"
expect:
  - targets: [rabbitmq-classic]
    facts: {first_did: [1, 2], preferred_did: []}
    because: A classic queue keeps its active consumer until that one leaves.
  - targets: [rabbitmq-quorum]
    versions: "<4.0"
    facts: {first_did: [1, 2], preferred_did: []}
    because: Before 4.0 priorities play no part in the choice of the active consumer.
  - targets: [rabbitmq-quorum]
    versions: ">=4.1.2"
    facts: {first_did: [], preferred_did: [1, 2]}
    because: >-
      The queue sends no more to the outranked worker, and switches once that one holds nothing. From 4.1.2 it looks for
      that after a requeue too.
