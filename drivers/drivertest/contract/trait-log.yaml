format: 1
id: trait-log
title: A target that says it is a log can read again what has been finished
tags: [required]
targets: [log]
steps:
  - queue: {name: work, topics: [jobs.new]}
  - consumer: {name: worker, queue: work}
  - publish: {topic: jobs.new, count: 3}
  - settle
  - consumer: {name: again, queue: work, from: first}
observe:
  finished: acked("worker")
  replayed: received("again")
expect:
  - facts: {finished: [1, 2, 3], replayed: [1, 2, 3]}
