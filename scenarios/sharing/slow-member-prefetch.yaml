format: 1
id: slow-member-prefetch
title: One member is stuck, with a prefetch of 1
question: One of two workers hangs on its first order, and each may hold just one. How many of 100 orders wait behind it?
tags: [sharing]
fixes: slow-member
sources:
  - https://github.com/nats-io/nats-server/blob/v2.15.3/server/client.go
steps:
  - queue: {name: packers, topics: [orders.created]}
  - consumer: {name: stuck, queue: packers, prefetch: 1, on_message: block}
  - consumer: {name: quick, queue: packers, prefetch: 1}
  - publish: {topic: orders.created, count: 100, confirm: batch}
observe:
  # A fair random pick falls outside 20 to 80 less than once in a billion runs.
  waiting: |-
    let left = 100 - len(acked("quick"));
    left >= 20 && left <= 80 ? "about half" : left
harm_if: waiting not in [0, 1]
answer: "Of 100 orders, {waiting} wait"
expect:
  - targets: [nats-core]
    facts: {waiting: about half}
    answer: Still about half; there is no prefetch
    because: Core NATS has no acks, so the server does not know how many messages a member has yet to finish.
  - targets: [nats-jetstream, rabbitmq-classic, rabbitmq-quorum]
    facts: {waiting: 1}
    answer: Only the one that it holds
    because: A member with no room gets nothing, so the rest go to the other.
  - targets: [rabbitmq-stream]
    facts: {waiting: 0}
    answer: None; the other reads them all
    because: Each reader has the whole log, at its own pace.
  - targets: [kafka-share]
    facts: {waiting: 1}
    answer: Only the one in its hand
    because: >-
      The worker locks one record at a time. Kafka's own client does so only with share.acquire.mode=record_limit; by default
      it takes a producer's whole batch, whatever max.poll.records says.
  - targets: [kafka-consumer]
    facts: {waiting: 100}
    answer: All 100
    because: The worker that hangs owns the only partition, however few records it polls at a time.
