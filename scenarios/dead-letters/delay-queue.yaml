format: 1
id: delay-queue
title: A short delay behind a long one
question: Two reminders wait out their own TTLs, 2 s and then 1 s, in a queue that dead-letters to the worker. When does each come?
tags: [dead-letters, expiry, delay, trap]
sources:
  - https://github.com/nats-io/nats-server/blob/v2.15.3/server/consumer.go
  - https://www.rabbitmq.com/docs/4.2/ttl
steps:
  - queue: {name: due}
  - queue: {name: waiting, topics: [reminders.set], dead_letter: due}
  - consumer: {name: worker, queue: due}
  - publish: {topic: reminders.set, ttl: 2s, as: long}
  - publish: {topic: reminders.set, ttl: 1s, as: short}
  - await: {until: stored("waiting") == 0, within: 4s}
observe:
  delivered: received("worker")
  still_waiting: stored("waiting")
  # The margin allows for the broker's clock, which is not the lab's.
  held_for_the_long_delay: map(filter(deliveries("worker"), .at - step("long").at > 1900), .n)
measure:
  short_delay_ms: find(deliveries("worker"), .n == 2).at - step("short").at
figures:
  - {name: short_delay_ms, says: The short delay took, unit: ms, main: true}
harm_if: delivered != [2, 1]
answer: "Delivered: {delivered}; {still_waiting} still waiting"
expect:
  - targets: [nats-core, kafka]
    status: unsupported
  - targets: [nats-jetstream]
    versions: "<2.11"
    facts: {delivered: [], still_waiting: 2}
    answer: "Neither comes: the TTLs are ignored"
    because: Before 2.11, Nats-TTL is a header like any other.
  - targets: [nats-jetstream]
    versions: ">=2.11"
    facts: {delivered: [], still_waiting: 0}
    answer: "Neither comes: both are deleted"
    because: >-
      A stream deletes an expired message. The server sends an advisory only if a consumer awaits an ack for it, and by
      then there is nothing left to copy.
  - targets: [rabbitmq-classic, rabbitmq-quorum]
    facts: {delivered: [1, 2], still_waiting: 0, held_for_the_long_delay: [1, 2]}
    answer: The short delay waits for the long one
    because: A queue expires messages only at its head, so none can leave before the one in front of it.
  - targets: [rabbitmq-stream]
    status: refused
    code: "406"
    answer: A stream has no dead letters
    because: A stream takes no dead-letter exchange.
beliefs:
  - says: A TTL on each message and a dead-letter exchange make a delay queue, where each comes after its own delay.
    targets: [rabbitmq-classic, rabbitmq-quorum]
    holds_if: delivered == [2, 1]
