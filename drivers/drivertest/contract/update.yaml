format: 1
id: update
title: An update of topics changes what a queue takes, and leaves what it has
steps:
  - queue: {name: work, topics: [jobs.old]}
  - consumer: {name: worker, queue: work}
  - publish: {topic: jobs.old}
  - settle
  - update: {name: work, topics: [jobs.new]}
  - publish: {topic: jobs.old}
  - publish: {topic: jobs.new}
observe:
  got: received("worker")
  lost: fate("work").lost
expect:
  - facts: {got: [1, 3], lost: 0}
