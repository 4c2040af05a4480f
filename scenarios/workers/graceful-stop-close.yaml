format: 1
id: graceful-stop-close
title: Closing with a full buffer
question: A worker has one order in hand and four in its buffer. It closes its connection and exits. What becomes of them?
tags: [shutdown, trap]
sources:
  - https://www.rabbitmq.com/docs/4.2/confirms
  - https://github.com/nats-io/nats.go/blob/v1.56.0/nats.go
steps:
  - queue: {name: packers, topics: [orders.created], ack_timeout: 1s}
  - consumer: {name: leaver, queue: packers, prefetch: 5, on_message: block}
  - publish: {topic: orders.created, count: 5, confirm: batch}
  - settle
  - stop: {name: leaver, how: close}
  - consumer: {name: successor, queue: packers}
observe:
  finished: acked("leaver")
  passed_on: sort(uniq(acked("successor")))
  lost: fate("packers").lost
answer: "It finished {finished} and passed on {passed_on}; {lost} were lost"
expect:
  - targets: [nats-core]
    facts: {finished: [], passed_on: [], lost: 5}
    answer: All 5 are lost
    because: Closing flushes what the client has to send, and drops what it has received.
  - targets: [nats-jetstream, rabbitmq]
    facts: {finished: [], passed_on: [1, 2, 3, 4, 5], lost: 0}
    answer: All 5 go to the next worker
    because: >-
      They were never acked, so a queue or a JetStream consumer sends them again. On a RabbitMQ stream, no offset was
      stored for them or for a later message.
  - targets: [kafka]
    facts: {finished: [], passed_on: [1, 2, 3, 4, 5], lost: 0}
    answer: All 5 go to the next worker
    because: >-
      The worker had neither committed nor accepted any. On its defaults Kafka's own consumer commits all that it has polled
      as it closes, and would lose them; the lab's commits only what it has finished.
beliefs:
  - says: Ending a member's process drains its work.
    targets: [nats-core]
    holds_if: lost == 0
