format: 1
id: message-too-large
title: Messages of 2 MiB and 17 MiB
question: With every default left alone, are bodies of 2 MiB and 17 MiB taken? If not, who refuses them, the client or the broker?
tags: [publishing, limits, known-change]
sources:
  - https://github.com/nats-io/nats.go/blob/v1.56.0/nats.go
  - https://github.com/rabbitmq/rabbitmq-server/blob/v4.2.5/deps/rabbit/src/rabbit_channel.erl
steps:
  - queue: {name: scans, topics: [scans.made]}
  - consumer: {name: worker, queue: scans}
  - publish: {topic: scans.made, size: 2MiB, as: large}
  - publish: {topic: scans.made, size: 17MiB, as: huge}
  - publish: {topic: scans.made}
observe:
  codes: '[step("large").code, step("huge").code]'
  arrived: received("worker")
  damaged: damaged("worker")
answer: "{arrived} arrive; the refusals are {codes}"
expect:
  - facts: {damaged: []}
  - targets: [nats]
    facts: {codes: [max_payload, max_payload], arrived: [3]}
    answer: The client refuses both
    because: The server announces a limit of 1 MiB when a client connects, and nats.go sends nothing larger.
  - targets: [rabbitmq-classic, rabbitmq-quorum]
    versions: "<4.0"
    facts: {codes: ["", ""], arrived: [1, 2, 3]}
    answer: Both are taken
    because: Before 4.0, max_message_size is 128 MiB by default.
  - targets: [rabbitmq-classic, rabbitmq-quorum]
    versions: ">=4.0"
    facts: {codes: ["", "406"], arrived: [1, 3]}
    answer: The broker refuses 17 MiB, and closes the channel
    because: From 4.0, max_message_size is 16 MiB by default. The client does not know it, and sends the message.
  - targets: [rabbitmq-stream]
    facts: {codes: ["14", "14"], arrived: [3]}
    answer: The client refuses both
    because: A message must fit one frame of the stream protocol, and client and broker agree on 1 MiB for that.
  - targets: [kafka]
    facts: {codes: [MESSAGE_TOO_LARGE, MESSAGE_TOO_LARGE], arrived: [3]}
    answer: Neither; the broker takes about 1 MiB
    because: >-
      message.max.bytes is 1,048,588 by default. The lab raises its client's own limit in order to ask; Java's client would refuse
      both before it sent them.
beliefs:
  - says: A message of a few megabytes is no problem.
    holds_if: 1 in arrived
