format: 1
id: late-subscriber
title: Subscribing after the publish
question: Two prices are published before anyone subscribes, and one after. What does the subscriber get?
tags: [pubsub, trap]
steps:
  - publish: {topic: prices.changed, count: 2}
  - settle
  - consumer: {name: reader, topics: [prices.changed]}
  - publish: {topic: prices.changed}
observe:
  got: received("reader")
harm_if: len(got) < 3
answer: "It got {got}"
expect:
  - facts: {got: [3]}
    answer: Only what is sent after it subscribes
  - targets: [nats, rabbitmq]
    because: A message is kept only where a queue or a stream already takes its topic.
  - targets: [kafka]
    because: The topic keeps the first two, but a new group starts at the end of the log unless it asks for the earliest record.
