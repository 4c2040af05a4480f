format: 1
id: delete
title: A deleted queue takes its messages with it, and the account says so
steps:
  - queue: {name: work, topics: [jobs.new]}
  - publish: {topic: jobs.new, count: 3}
  - delete: work
observe:
  discarded: fates("work").discarded
expect:
  - facts: {discarded: [1, 2, 3]}
