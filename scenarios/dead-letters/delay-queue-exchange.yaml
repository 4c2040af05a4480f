format: 1
id: delay-queue-exchange
title: Asking for a delay exchange
question: Can a broker with no added plugin declare an exchange of type x-delayed-message?
tags: [delay]
targets: [rabbitmq]
steps:
  - api:
      method: PUT
      path: /api/exchanges/{vhost}/later
      body: {type: x-delayed-message, arguments: {x-delayed-type: topic}}
      may_fail: true
      as: declare
observe:
  declared: step("declare").ok
  type_is_unknown: step("declare").error contains "unknown exchange type"
answer: "Declared: {declared}"
expect:
  - facts: {declared: false, type_is_unknown: true}
    answer: "No: the exchange type is unknown"
    because: The type comes from rabbitmq_delayed_message_exchange, a plugin that is installed apart from the broker.
beliefs:
  - says: RabbitMQ has no delay exchange out of the box.
    holds_if: type_is_unknown
