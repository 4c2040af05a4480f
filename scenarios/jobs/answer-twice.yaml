format: 1
id: answer-twice
title: An ack too many
question: One worker acks an order twice. Another has automatic acks, and acks all the same. Do they get the next order?
tags: [jobs, trap]
sources:
  - https://github.com/rabbitmq/rabbitmq-server/blob/v4.2.5/deps/rabbit/src/rabbit_channel.erl
steps:
  - queue: {name: packing, topics: [orders.created]}
  - queue: {name: billing, topics: [orders.created]}
  - consumer: {name: twice, queue: packing, on_message: [{all: [ack, ack]}, ack], may_fail: true}
  - consumer: {name: automatic, queue: billing, ack: auto, on_message: {all: [ack]}, may_fail: true}
  - publish: {topic: orders.created}
  - settle
  - publish: {topic: orders.created}
observe:
  twice_got: received("twice")
  automatic_got: received("automatic")
  codes: map(disconnects("twice", "automatic"), .code)
  lost: fate("packing").lost + fate("billing").lost
answer: "They get {twice_got} and {automatic_got}"
expect:
  - targets: [nats, rabbitmq-stream]
    facts: {twice_got: [1, 2], automatic_got: [1, 2], codes: [], lost: 0}
    answer: Both go on
  - targets: [nats-core]
    because: There are no acks, so nothing is sent.
  - targets: [nats-jetstream]
    because: The server passes over an ack for a message that is not pending.
  - targets: [rabbitmq-stream]
    because: An ack stores an offset, and to store the same one again changes nothing.
  - targets: [rabbitmq-classic, rabbitmq-quorum]
    facts: {twice_got: [1], automatic_got: [1], codes: ["406", "406"], lost: 0}
    answer: Both lose their channel, and get no more
    because: The channel knows no such delivery tag, and closes with 406. The ack call itself returns no error.
  - targets: [kafka-share]
    facts: {twice_got: [1, 2], automatic_got: [1, 2], codes: [], lost: 0}
    answer: Yes; a second ack does no harm
    because: >-
      The broker passes over an ack for a record that is finished, or turns it down, and the session goes on. Kafka's own
      client would throw before it sent one in implicit mode.
  - targets: [kafka-consumer]
    facts: {twice_got: [1, 2], automatic_got: [1, 2], codes: [], lost: 0}
    answer: Yes; a second commit does no harm
    because: A commit stores an offset, and to store the same one again changes nothing.
beliefs:
  - says: An extra ack does no harm.
    holds_if: codes == []
