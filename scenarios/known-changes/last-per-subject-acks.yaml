format: 1
id: last-per-subject-acks
title: Acks that a last-per-subject consumer does not count
question: >-
  A stream keeps two messages a subject, and a reader takes the last of each of four subjects, one by one.
  It acks each, and waits for the confirmation. Does the server still miss any ack?
tags: [known-change, streams]
targets: [nats-jetstream]
sources:
  - https://github.com/nats-io/nats-server/issues/6921
  - https://github.com/nats-io/nats-server/blob/v2.10.27/server/consumer.go
steps:
  - queue: {name: prices, topics: ["prices.*"], native: {nats-jetstream: {stream: {max_msgs_per_subject: 2}}}}
  - publish: {topic: prices.a, count: 3}
  - publish: {topic: prices.b, count: 3}
  - publish: {topic: prices.c, count: 3}
  - publish: {topic: prices.d, count: 3}
  - consumer:
      name: reader
      queue: prices
      from: first
      prefetch: 1
      stop_after: 4
      native: {nats-jetstream: {consumer: {deliver_policy: last_per_subject}, double_ack: true}}
  - settle
  - api: {subject: $JS.API.CONSUMER.INFO.prices.reader, as: info}
observe:
  acked: acked("reader")
  still_pending: step("info").reply.num_ack_pending
answer: "{still_pending} of 4 acked messages still await an ack"
expect:
  - facts: {acked: [3, 6, 9, 12]}
  - versions: "<=2.10.24 || >=2.11.6"
    facts: {still_pending: 0}
    because: Each ack takes its message off the pending list.
  - versions: ">=2.10.27 <=2.11.4"
    facts: {still_pending: 2}
    because: The consumer's position does not follow its jumps from subject to subject, and it passes over an ack for a sequence beyond that position.
