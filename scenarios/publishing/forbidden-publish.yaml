format: 1
id: forbidden-publish
title: A publish that the user may not make
question: A user who may publish only orders publishes a refund, and then an order. Is it told, and does its connection live?
tags: [publishing, permissions, trap]
sources:
  - https://github.com/nats-io/nats-server/blob/v2.15.3/server/client.go
  - https://www.rabbitmq.com/docs/4.2/access-control
steps:
  - queue: {name: ledger, topics: [orders.created, refunds.created]}
  - consumer: {name: accountant, queue: ledger}
  - user: {name: shop, publish: ["orders.*"]}
  - publish: {topic: refunds.created, user: shop, as: forbidden}
  - publish: {topic: orders.created, user: shop, as: allowed}
observe:
  code: step("forbidden").code
  connection_lives: len(disconnects("forbidden", "allowed")) == 0 && step("allowed").ok
  arrived: received("accountant")
answer: "It is told {code}; {arrived} arrive"
expect:
  - targets: [nats]
    facts: {code: -ERR, connection_lives: true, arrived: [2]}
    answer: Only its error handler is told; the connection lives
    because: >-
      The server drops the message and sends -ERR, which is an answer to no call. A plain publish returns no error, and one that
      waits for a stream's ack times out.
  - targets: [rabbitmq]
    facts: {code: "403", connection_lives: true, arrived: [2]}
    answer: Its channel is closed; the connection lives
    because: A topic permission is checked on each publish, and a failure closes the channel. The order goes on a new one.
beliefs:
  - says: A forbidden publish costs the client its connection.
    holds_if: "!connection_lives"
