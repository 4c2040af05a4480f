format: 1
id: worker-crash-auto-ack
title: A worker with automatic acks dies
question: A worker with automatic acks gets five orders, finishes two and dies. Which does another worker get?
tags: [failure, trap]
steps:
  - queue: {name: packers, topics: [orders.created], ack_timeout: 1s}
  - consumer: {name: doomed, queue: packers, ack: auto, on_message: [ack, ack, block]}
  - publish: {topic: orders.created, count: 5, confirm: batch}
  - settle
  - crash: doomed
  - consumer: {name: survivor, queue: packers, ack: auto}
observe:
  finished: acked("doomed")
  rescued: sort(uniq(acked("survivor")))
  lost: fate("packers").lost
harm_if: len(rescued) < 3
answer: "Of 3 unfinished orders, {rescued} were sent again"
expect:
  - facts: {finished: [1, 2]}
  - targets: [nats-core]
    facts: {rescued: [], lost: 3}
    answer: All 3 unfinished orders are lost
    because: Core NATS has no acks, and keeps no copy.
  - targets: [nats-jetstream]
    facts: {rescued: [], lost: 3}
    answer: All 3 unfinished orders are lost, though the stream keeps their bytes
    because: With the ack policy "none" the consumer moves past a message as it sends it, and never comes back to it.
  - targets: [rabbitmq-classic, rabbitmq-quorum]
    facts: {rescued: [], lost: 3}
    answer: All 3 unfinished orders are lost
    because: With no-ack the queue deletes a message as it sends it, even one that waits in the client's buffer.
  - targets: [rabbitmq-stream]
    facts: {rescued: [3, 4, 5], lost: 0}
    answer: All 3 are read again, from the stored offset
    because: Automatic commits cover only what the handler has returned from. The lab commits at each settle; the client waits 5 s, so it can repeat finished orders too.
  - targets: [kafka-share]
    facts: {rescued: [], lost: 3}
    answer: All 3 unfinished orders are lost, though the topic keeps their bytes
    because: >-
      The recipe accepts each record as it arrives. The implicit mode of Kafka's own client accepts a poll's records only at
      the next poll, so it would repeat finished orders and lose none.
  - targets: [kafka-consumer]
    facts: {rescued: [], lost: 3}
    answer: All 3 unfinished orders are lost, though the topic keeps their bytes
    because: >-
      The recipe commits a poll's records before it works on them. With enable.auto.commit, Kafka's own client commits only
      those of earlier polls, so it would repeat finished orders and lose none.
beliefs:
  - says: Messages that the handler never acked are sent again, with automatic acks too.
    targets: [nats-jetstream, rabbitmq]
    holds_if: rescued == [3, 4, 5]
