format: 1
id: stream-over-amqp
title: A stream through AMQP 0-9-1
question: Three events are stored, and a fourth follows. Which AMQP consumers does the stream take, and what do they get?
tags: [streams]
targets: [rabbitmq-stream]
sources:
  - https://github.com/rabbitmq/rabbitmq-server/blob/v4.2.5/deps/rabbit/src/rabbit_stream_queue.erl
steps:
  - queue: {name: events, topics: [events.stored], as: beginning}
  - publish: {topic: events.stored, count: 3}
  - consumer: {<<: &amqp {queue: events, prefetch: 10, native: {rabbitmq: {protocol: amqp}}}, name: no-offset}
  - consumer: {<<: *amqp, name: no-prefetch, prefetch: 0, from: first, may_fail: true, as: unlimited}
  - consumer: {<<: *amqp, name: auto-ack, ack: auto, from: first, may_fail: true, as: automatic}
  - consumer: {<<: *amqp, name: first, from: first}
  - consumer: {<<: *amqp, name: last, from: last}
  - consumer: {<<: *amqp, name: next, from: next}
  - consumer: {<<: *amqp, name: offset, from: {offset: 1}}
  - consumer: {<<: *amqp, name: time, from: {time: beginning}}
  - consumer: {<<: *amqp, name: interval, native: {rabbitmq: {protocol: amqp, arguments: {x-stream-offset: 1h}}}}
  - settle
  - publish: {topic: events.stored}
observe:
  without_prefetch: step("unlimited").code
  with_auto_ack: step("automatic").code
  without_offset: received("no-offset")
  from_first: received("first")
  from_last: received("last")
  from_next: received("next")
  from_offset_1: received("offset")
  from_time: received("time")
  from_last_hour: received("interval")
answer: "With no offset it got {without_offset}"
expect:
  - facts:
      without_prefetch: "406"
      with_auto_ack: "540"
      without_offset: [4]
      from_first: &all [1, 2, 3, 4]
      from_last: [3, 4]
      from_next: [4]
      from_offset_1: [2, 3, 4]
      from_time: *all
      from_last_hour: *all
    answer: It needs prefetch and acks; no offset means next
    because: Acks against a prefetch are the only way for AMQP 0-9-1 to give a stream credit. The offset defaults to next.
beliefs:
  - says: An AMQP consumer of a stream must set a prefetch.
    holds_if: without_prefetch != ""
  - says: An AMQP consumer of a stream must give an offset.
    holds_if: without_offset == []
