format: 1
id: unroutable-fallback
title: Catching what matches no queue
question: One event has a queue, and one has a misspelt topic. Can a fallback queue catch the second, and only that?
tags: [publishing, routing]
sources:
  - https://www.rabbitmq.com/docs/4.2/ae
steps:
  - queue:
      name: orders
      topics: [shop.orders]
      native: {rabbitmq: {exchange: {name: shop, arguments: {alternate-exchange: unrouted}}}}
  - queue: {name: fallback, native: {rabbitmq: {exchange: {name: unrouted, type: fanout}}}, only: [rabbitmq]}
  - queue: {name: fallback, topics: ["shop.>"], only: [nats, kafka]}
  - consumer: {name: worker, queue: orders}
  - consumer: {name: catcher, queue: fallback}
  - publish: {topic: shop.orders, native: {rabbitmq: {exchange: shop}}}
  - publish: {topic: shop.odrers, native: {rabbitmq: {exchange: shop}}}
observe:
  worked: received("worker")
  caught: received("catcher")
answer: "The fallback gets {caught}"
expect:
  - targets: [nats]
    facts: {worked: [1], caught: [1, 2]}
    answer: A wildcard catches both
    because: Each subscription or filter matches by itself, and none can stand for what the others leave.
  - targets: [rabbitmq]
    facts: {worked: [1], caught: [2]}
    answer: An alternate exchange catches just the stray
    because: An exchange passes a message to its alternate only when none of its own bindings takes it.
  - targets: [kafka-consumer]
    facts: {worked: [1], caught: [1, 2]}
    answer: No; a pattern gets both
    because: The broker makes the misspelt topic, so no record is unroutable. A pattern that takes that topic takes the right one too.
  - targets: [kafka-share]
    status: unsupported
