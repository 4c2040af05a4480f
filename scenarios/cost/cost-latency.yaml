format: 1
id: cost-latency
title: Latency at a fixed rate
question: At 1,000 messages a second, how long is it from publish to delivery, and how much of that is for keeping them on disk?
tags: [cost]
rounds: 3
timeout: 2m
guarantees:
  nats-core: At most once; nothing is stored, confirmed or acked
  nats-jetstream: Confirmed once written to a file, not synced
  rabbitmq-classic: Confirmed once written or acked, not synced from 4.0
  rabbitmq-quorum: Confirmed once synced to disk
  rabbitmq-stream: Confirmed once written to a file, not synced
  kafka-consumer: Confirmed once written to a file, not synced; one copy; offsets committed without waiting
  kafka-share: Confirmed once written to a file, not synced; one copy; each message acked
steps:
  - queue: {name: durable, topics: [durable]}
  - consumer: {name: reader, queue: durable, prefetch: 500}
  - publish: {topic: durable, count: 2000, size: 256, rate: 1000, confirm: batch}
  - settle
  - record: {each_once_in_order: acked("reader") == sent()}
  # The same broker when it need not keep anything: a memory stream, or transient messages in a classic queue.
  - queue: {name: transient, topics: [transient], durable: false, only: nats-jetstream}
  - queue: {name: transient, topics: [transient], only: &queues [rabbitmq-classic, rabbitmq-quorum], native: {rabbitmq-quorum: {arguments: {x-queue-type: classic}}}}
  - consumer: {name: transient-reader, queue: transient, prefetch: 500, only: &storing [nats-jetstream, rabbitmq-classic, rabbitmq-quorum]}
  - publish: {topic: transient, count: 2000, size: 256, rate: 1000, confirm: batch, only: nats-jetstream}
  - publish: {topic: transient, count: 2000, size: 256, rate: 1000, confirm: batch, persistent: false, only: *queues}
  - settle
  - record: {transient_once_in_order: acked("transient-reader") == 2001..4000, only: *storing}
  - measure:
      only: *storing
      transient_latency: latency("transient-reader")
      median_over_transient: round(100 * latency("reader").p50 / transient_latency.p50) / 100
observe:
  finished: len(acked("reader"))
measure:
  latency: latency("reader")
  median_ms: round(100 * latency.p50) / 100
  p99_ms: round(100 * latency.p99) / 100
figures:
  - {name: median_ms, says: Median latency, unit: ms, main: true}
  - {name: p99_ms, says: 99th percentile of latency, unit: ms, main: true}
  - {name: median_over_transient, says: "The median, against that of transient messages (on RabbitMQ, in a classic queue)", unit: times as long}
  - {name: latency, says: Latency, unit: ms}
  - {name: transient_latency, says: "Latency of transient messages (on RabbitMQ, in a classic queue)", unit: ms}
answer: "Median {median_ms} ms, 99th percentile {p99_ms} ms"
expect:
  - facts: {finished: 2000, each_once_in_order: true}
    survives: kill
    because: With one publisher, one consumer and no fault, every target delivers each message once and in order.
  - targets: *storing
    facts: {transient_once_in_order: true}
  - targets: [kafka]
    because: Kafka writes every record to its log, so there are no transient messages to set beside these.
  - {targets: [nats-core], survives: nothing}
  - {targets: [rabbitmq-quorum], survives: power_cut}
  - {targets: [rabbitmq-classic], versions: "<4.0", survives: power_cut}
beliefs:
  - says: Persistence adds latency.
    targets: [nats-jetstream, rabbitmq-classic]
    holds_if: median_over_transient >= 1.2
  - says: A quorum queue has more latency than transient messages in a classic queue.
    targets: [rabbitmq-quorum]
    holds_if: median_over_transient >= 1.2
