format: 1
id: wildcards
title: What wildcards match
question: What do time.*.east, time.us.* and time.us.> match? Is time.us itself among it?
tags: [pubsub, wildcards]
steps:
  - consumer: {name: middle, topics: [time.*.east]}
  - consumer: {name: last, topics: [time.us.*]}
  - consumer: {name: rest, topics: [time.us.>]}
  - publish: {topic: time.us}
  - publish: {topic: time.us.east}
  - publish: {topic: time.us.east.atlanta}
  - publish: {topic: time.eu.east}
observe:
  star_in_middle: sort(map(deliveries("middle"), .topic))
  star_at_end: sort(map(deliveries("last"), .topic))
  many_words: sort(map(deliveries("rest"), .topic))
answer: "The many-word wildcard matched {many_words}"
expect:
  - targets: [nats, rabbitmq]
    facts: {star_in_middle: [time.eu.east, time.us.east], star_at_end: [time.us.east]}
  - targets: [nats]
    facts: {many_words: [time.us.east, time.us.east.atlanta]}
    answer: "* is one word; > is one or more, so not time.us"
    because: The wildcard > needs at least one word.
  - targets: [rabbitmq]
    facts: {many_words: [time.us, time.us.east, time.us.east.atlanta]}
    answer: "* is one word; # is none or more, so time.us too"
    because: "A topic exchange's # also matches no word at all."
  - targets: [kafka-consumer]
    facts: {star_in_middle: [time.eu.east, time.us.east], star_at_end: [time.us.east], many_words: [time.us.east, time.us.east.atlanta]}
    answer: A regular expression matches whatever it is written to
    because: >-
      Kafka has no wildcards of its own. A consumer subscribes to a regular expression over topic names, and the lab writes one in
      which > needs a word.
  - targets: [kafka-share]
    status: unsupported
beliefs:
  - says: A star matches exactly one word.
    holds_if: star_at_end == ["time.us.east"] && len(star_in_middle) == 2
  - says: The many-word wildcard matches one word or more.
    holds_if: many_words == ["time.us.east", "time.us.east.atlanta"]
