format: 1
id: redelivered-count-with-one-delivery
title: Redeliveries are counted though none is allowed
question: A consumer allows one delivery, and a worker lets the ack wait run out. What does num_redelivered say?
tags: [known-change]
targets: [nats-jetstream]
sources:
  - https://github.com/nats-io/nats-server/issues/6874
  - https://github.com/nats-io/nats-server/pull/6877
steps:
  - queue: {name: orders, topics: [orders.created], delivery_limit: 1, ack_timeout: 250ms}
  - consumer: {name: worker, queue: orders, on_message: hold}
  - publish: {topic: orders.created}
  - settle
  - api: {subject: $JS.API.CONSUMER.INFO.orders.orders, until: reply.num_ack_pending == 0, as: info}
observe:
  delivered: len(received("worker"))
  num_redelivered: step("info").reply.num_redelivered
answer: "Delivered once; num_redelivered is {num_redelivered}"
expect:
  - facts: {delivered: 1}
  - versions: "<2.10.26"
    facts: {num_redelivered: 0}
    because: The consumer forgets a message that has run out of deliveries.
  - versions: ">=2.10.26 <2.11.4"
    facts: {num_redelivered: 1}
    because: To keep its interest in the message, the consumer leaves it in the table of redeliveries, whose size it reports.
  - versions: ">=2.11.4"
    facts: {num_redelivered: 0}
    because: The message is still in the table of redeliveries, but a consumer with one delivery reports that as empty.
