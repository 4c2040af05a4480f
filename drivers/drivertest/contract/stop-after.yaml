format: 1
id: stop-after
title: A consumer takes no more than stop_after
tags: [required]
steps:
  - queue: {name: work, topics: [jobs.new]}
  - consumer: {name: worker, queue: work, stop_after: 3}
  - publish: {topic: jobs.new, count: 10, confirm: batch}
observe:
  received: received("worker")
expect:
  - facts: {received: [1, 2, 3]}
