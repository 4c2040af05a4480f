format: 1
id: delay-queue-per-delay
title: A waiting queue for each delay
question: A reminder waits in a queue with a TTL of 3 s, and a later one in a queue with 100 ms. Does the short one come first?
tags: [dead-letters, expiry, delay]
fixes: delay-queue
sources:
  - https://github.com/nats-io/nats-server/blob/v2.15.3/server/consumer.go
steps:
  - queue: {name: due}
  - queue: {name: wait-long, topics: [reminders.long], ttl: 3s, dead_letter: due}
  - queue: {name: wait-short, topics: [reminders.short], ttl: 100ms, dead_letter: due}
  - consumer: {name: worker, queue: due}
  - publish: {topic: reminders.long, as: long}
  - publish: {topic: reminders.short, as: short}
  - await: {until: 'stored("wait-long") + stored("wait-short") == 0', within: 10s}
observe:
  delivered: received("worker")
  # The margin allows for the broker's clock, which is not the lab's.
  held_for_the_long_delay: map(filter(deliveries("worker"), .at - step("long").at > 2900), .n)
measure:
  short_delay_ms: find(deliveries("worker"), .n == 2).at - step("short").at
figures:
  - {name: short_delay_ms, says: The short delay took, unit: ms, main: true}
harm_if: delivered != [2, 1]
answer: "Delivered: {delivered}"
expect:
  - targets: [nats-core]
    status: unsupported
  - targets: [nats-jetstream]
    facts: {delivered: []}
    answer: "Neither comes: both are deleted"
    because: >-
      A stream deletes an expired message. The server sends an advisory only if a consumer awaits an ack for it, and by
      then there is nothing left to copy.
  - targets: [rabbitmq-classic, rabbitmq-quorum]
    facts: {delivered: [2, 1], held_for_the_long_delay: [1]}
    answer: The short one comes first; the long one waits its time
    because: With one TTL for a whole queue, the message at its head is always the next one due.
  - targets: [rabbitmq-stream]
    status: refused
    code: "406"
    answer: A stream has no TTL or dead letters
    because: A stream takes neither a message TTL nor a dead-letter exchange.
  - targets: [kafka-share]
    versions: "<4.4"
    status: refused
    code: INVALID_CONFIG
    answer: Share groups have no dead letters yet
    because: They came in 4.4, and an older broker does not know the group config that names their topic.
  - targets: [kafka-share]
    versions: ">=4.4"
    facts: {delivered: []}
    answer: Neither ever comes
    because: Retention deletes segments of the log, and tells no group.
  - targets: [kafka-consumer]
    facts: {delivered: []}
    answer: Neither ever comes
    because: Retention deletes segments of the log, and tells no group.
beliefs:
  - says: A queue's TTL and a dead-letter exchange make a delay queue.
    targets: [rabbitmq-classic, rabbitmq-quorum]
    holds_if: delivered == [2, 1] && held_for_the_long_delay == [1]
