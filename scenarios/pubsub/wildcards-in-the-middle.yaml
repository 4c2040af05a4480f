format: 1
id: wildcards-in-the-middle
title: The many-word wildcard in the middle
question: Can a subscriber ask for time.>.atlanta?
tags: [pubsub, wildcards]
steps:
  - consumer: {name: reader, topics: [time.>.atlanta]}
  - publish: {topic: time.us.east.atlanta}
  - publish: {topic: time.us.east}
observe:
  matched: map(deliveries("reader"), .topic)
answer: "It matched {matched}"
expect:
  - targets: [nats]
    status: refused
    answer: No; the subject is invalid
    because: The wildcard > may only end a subject.
  - targets: [rabbitmq]
    facts: {matched: [time.us.east.atlanta]}
    answer: "Yes; # can stand anywhere"
    because: "A topic exchange takes # in any place of a binding key."
  - targets: [kafka-consumer]
    facts: {matched: [time.us.east.atlanta]}
    answer: Yes, as a regular expression
    because: A consumer may subscribe to any regular expression over topic names.
  - targets: [kafka-share]
    status: unsupported
beliefs:
  - says: The many-word wildcard is valid only as the last word.
    holds_if: status == "refused"
