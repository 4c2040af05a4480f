format: 1
id: forbidden-subscribe
title: A subscription that the user may not have
question: A user who may consume only orders asks for the refunds queue, and subscribes to the refunds topic. Is it told, and does it get any?
tags: [publishing, permissions]
sources:
  - https://github.com/nats-io/nats-server/blob/v2.15.3/server/client.go
  - https://www.rabbitmq.com/docs/4.2/access-control
steps:
  - queue: {name: orders, topics: [orders.created]}
  - queue: {name: refunds, topics: [refunds.created]}
  - user: {name: packer, consume: [orders]}
  - consumer: {name: allowed, queue: orders, user: packer}
  - consumer: {name: snoop, queue: refunds, user: packer, may_fail: true, as: by-queue}
  - consumer: {name: listener, topics: [refunds.created], user: packer, may_fail: true, as: by-topic}
  - publish: {topic: refunds.created}
  - publish: {topic: orders.created}
observe:
  codes: '[step("by-queue").code, step("by-topic").code]'
  leaked: received("snoop", "listener")
  allowed_got: received("allowed")
answer: "It is told {codes}, and gets {leaked}"
expect:
  - facts: {leaked: [], allowed_got: [2]}
  - targets: [nats-core]
    facts: {codes: [-ERR, -ERR]}
    answer: Only its error handler is told; it gets nothing
    because: The server answers SUB with -ERR and makes no subscription. The client's call has already returned.
  - targets: [nats-jetstream]
    facts: {codes: [-ERR, -ERR]}
    answer: Only its error handler is told; it gets nothing
    because: A pull, and a request for a consumer, are publishes to the API. The server drops them with -ERR, so the call times out.
  - targets: [rabbitmq-classic, rabbitmq-quorum]
    facts: {codes: ["403", "403"]}
    answer: The call fails, and closes its channel
    because: To consume takes read permission on the queue, and to bind takes it on the exchange and on the routing key.
  - targets: [rabbitmq-stream]
    facts: {codes: ["16", "403"]}
    answer: The call fails
    because: To subscribe takes read permission on the stream, and to bind takes it on the exchange and on the routing key.
