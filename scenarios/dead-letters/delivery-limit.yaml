format: 1
id: delivery-limit
title: A poison message meets a limit of 3
question: A worker requeues one order again and again, under a delivery limit of 3. How often does it come, and where does it end?
tags: [core, dead-letters, failure]
fixes: default-delivery-limit
sources:
  - https://github.com/nats-io/nats-server/blob/v2.15.3/server/consumer.go
  - https://github.com/rabbitmq/rabbitmq-server/blob/v4.2.5/deps/rabbit/src/rabbit_fifo.erl
steps:
  - queue: {name: poison}
  - queue: {name: orders, topics: [orders.created], delivery_limit: 3, dead_letter: poison}
  - consumer: {name: auditor, queue: poison}
  - consumer: {name: worker, queue: orders, on_message: requeue, stop_after: 20}
  - publish: {topic: orders.created}
observe:
  delivered: len(received("worker"))
  counter: map(deliveries("worker"), .headers["x-delivery-count"])
  dead_letters: received("auditor")
  reason: deliveries("auditor")[0].reason
harm_if: len(dead_letters) == 0
answer: "Delivered {delivered} times; dead letters: {dead_letters}"
expect:
  - targets: [nats-core, rabbitmq-stream]
    status: unsupported
  - targets: [nats-jetstream]
    facts: {delivered: 3, dead_letters: [1]}
    answer: 3 deliveries, then application code moves it
    because: MaxDeliver counts every delivery. The server then only sends an advisory, and a client must copy the message.
  - targets: [rabbitmq-quorum]
    versions: "<4.3"
    facts: {delivered: 4, dead_letters: [1], reason: delivery_limit}
    answer: 4 deliveries, then it is dead-lettered
    because: x-delivery-limit counts the returns, so a limit of 3 allows the first delivery and three more.
  - targets: [rabbitmq-quorum]
    versions: ">=4.3"
    facts: {delivered: 20, dead_letters: [], reason: null}
    answer: Still coming after 20 deliveries, as basic.nack does not count
    because: From 4.3 x-delivery-limit counts a basic.reject or a closed channel, and this worker requeues with basic.nack.
  - targets: [rabbitmq-classic]
    status: refused
    code: "406"
    answer: A classic queue takes no delivery limit
    because: A classic queue has no delivery limit, and refuses the argument.
  - targets: [kafka-share]
    versions: "<4.4"
    status: refused
    code: INVALID_CONFIG
    answer: Share groups have no dead letters yet
    because: They came in 4.4, and an older broker does not know the group config that names their topic.
  - targets: [kafka-share]
    versions: ">=4.4"
    facts: {delivered: 3, dead_letters: [1], reason: Offset delivery count exceeded the threshold.}
    answer: 3 times, and then it is a dead letter
    because: The limit counts deliveries. A record that is released on its last one is archived.
  - targets: [kafka-consumer]
    facts: {delivered: 3, dead_letters: [1]}
    answer: 3 times, if the worker itself counts
    because: A consumer group has no limit. The recipe counts in memory, so a crash starts the count again.
beliefs:
  - says: A quorum queue counts a message's returns in the header x-delivery-count.
    targets: [rabbitmq-quorum]
    holds_if: counter[1:] == [1, 2, 3]
  - says: Past its delivery limit, a quorum queue dead-letters the message.
    targets: [rabbitmq-quorum]
    versions: "<4.3" # later this worker never takes it past the limit
    holds_if: dead_letters == [1]
  - says: A limit of 3 means three deliveries.
    targets: [nats-jetstream, rabbitmq-quorum]
    holds_if: delivered == 3
  - says: A classic queue cannot limit deliveries.
    targets: [rabbitmq-classic]
    holds_if: status == "refused"
