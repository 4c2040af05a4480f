format: 1
id: publishers-blocked
title: The broker runs out of room
question: The broker has reached its limit, of storage on JetStream and of memory on RabbitMQ. What does a publisher see?
tags: [publishing, limits, slow]
targets: [nats-jetstream, rabbitmq]
sources:
  - https://github.com/nats-io/nats-server/blob/v2.15.3/server/stream.go
  - https://www.rabbitmq.com/docs/4.2/alarms
  - https://github.com/rabbitmq/rabbitmq-server/blob/v4.2.5/deps/rabbitmq_stream/src/rabbit_stream_reader.erl
settings:
  nats: {jetstream: {max_file_store: 100000}}
  rabbitmq: {vm_memory_high_watermark.absolute: 10MB}
steps:
  - queue: {name: scans, topics: [scans.made]}
  - publish: {topic: scans.made, count: 20, size: 20KB, confirm: batch, timeout: 3s, as: load}
observe:
  refused: len(sent("refused")) > 0
  left_waiting: len(sent("unknown")) > 0
  lost: fate("scans").lost
answer: "Refused: {refused}; left waiting: {left_waiting}"
expect:
  - targets: [nats-jetstream]
    facts: {refused: true, left_waiting: false, lost: 0}
    answer: Each publish is refused at once
    because: The stream checks the server's limit for each message, and answers with an error in place of the ack.
  - targets: [rabbitmq-stream]
    facts: {refused: false, left_waiting: false, lost: 0}
    answer: It goes on; a memory alarm does not stop a stream
    because: A connection of the stream protocol is blocked by a disk alarm, and by no other.
  - targets: [rabbitmq-classic, rabbitmq-quorum]
    facts: {refused: false, left_waiting: true, lost: 0}
    answer: No answer comes; the publisher just waits
    because: Under an alarm the broker stops reading from every AMQP connection that publishes, until the alarm clears.
beliefs:
  - says: A broker that is full answers a publish with an error.
    targets: [nats-jetstream, rabbitmq-classic, rabbitmq-quorum]
    holds_if: refused
