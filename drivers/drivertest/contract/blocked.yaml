format: 1
id: blocked
title: Settle does not wait for a handler that has stopped reading
tags: [required]
steps:
  - queue: {name: work, topics: [jobs.new]}
  - consumer: {name: worker, queue: work, on_message: block}
  - publish: {topic: jobs.new, count: 5, confirm: batch}
  - settle
  - record: {while_blocked: received("worker")}
  - stop: worker
observe:
  drained: acked("worker")
expect:
  - facts: {while_blocked: [1], drained: [1, 2, 3, 4, 5]}
