format: 1
id: dead-letter-overflow
title: A full queue overflows
question: Five orders go to a queue that keeps three. Which are pushed out, and do they reach its dead-letter queue?
tags: [dead-letters, limits]
sources:
  - https://github.com/nats-io/nats-server/blob/v2.15.3/server/consumer.go
steps:
  - queue: {name: dead}
  - queue: {name: orders, topics: [orders.created], max_length: 3, dead_letter: dead}
  - consumer: {name: auditor, queue: dead}
  - publish: {topic: orders.created, count: 5}
observe:
  confirmed: sent("confirmed")
  kept: fates("orders").stored
  dead_letters: received("auditor")
  reasons: uniq(map(deliveries("auditor"), .reason))
answer: "Kept {kept}; dead letters: {dead_letters}, marked {reasons}"
expect:
  - targets: [nats-core, kafka]
    status: unsupported
  - targets: [nats-jetstream]
    facts: {confirmed: [1, 2, 3, 4, 5], kept: [3, 4, 5], dead_letters: [], reasons: []}
    answer: The oldest 2 vanish, with no dead letter
    because: >-
      A full stream deletes its oldest message. The server sends an advisory only if a consumer awaits an ack for it,
      and by then there is nothing left to copy.
  - targets: [rabbitmq-classic, rabbitmq-quorum]
    facts: {confirmed: [1, 2, 3, 4, 5], kept: [3, 4, 5], dead_letters: [1, 2], reasons: [maxlen]}
    answer: The oldest 2 are dead-lettered, marked maxlen
    because: The default overflow, drop-head, takes the new message and dead-letters the one at the head.
  - targets: [rabbitmq-stream]
    status: refused
    code: "406"
    answer: A stream has no length limit or dead letters
    because: A stream is bounded by bytes or age alone, and takes no dead-letter exchange.
beliefs:
  - says: A message that a full queue pushes out is dead-lettered, marked "maxlen".
    targets: [rabbitmq-classic, rabbitmq-quorum]
    holds_if: dead_letters == [1, 2] && reasons == ["maxlen"]
