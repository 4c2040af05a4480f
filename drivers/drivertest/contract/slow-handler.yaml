format: 1
id: slow-handler
title: Settle waits for a handler that takes its time
tags: [required]
steps:
  - queue: {name: work, topics: [jobs.new]}
  - consumer: {name: worker, queue: work, prefetch: 2, work: 20ms}
  - publish: {topic: jobs.new, count: 8, confirm: batch}
observe:
  acked: acked("worker")
expect:
  - facts: {acked: [1, 2, 3, 4, 5, 6, 7, 8]}
