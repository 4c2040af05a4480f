format: 1
id: wildcards
title: A star is one word, and the many-word wildcard takes the rest
steps:
  - consumer: {name: one, topics: [jobs.*]}
  - consumer: {name: many, topics: [jobs.>]}
  - publish: {topic: jobs.new}
  - publish: {topic: jobs.new.urgent}
  - publish: {topic: mail.new}
observe:
  one: received("one")
  many: sort(received("many"))
  topics: sort(map(deliveries("many"), .topic))
expect:
  - facts: {one: [1], many: [1, 2], topics: [jobs.new, jobs.new.urgent]}
