format: 1
id: finish
title: A late ack makes room for the next message
steps:
  - queue: {name: work, topics: [jobs.new]}
  - consumer: {name: worker, queue: work, prefetch: 2, on_message: hold}
  - publish: {topic: jobs.new, count: 2}
  - finish: worker
  - publish: {topic: jobs.new}
observe:
  acked: acked("worker")
  got: received("worker")
expect:
  - facts: {acked: [1, 2], got: [1, 2, 3]}
