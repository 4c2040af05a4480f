format: 1
id: retry
title: A retried message comes back to its own queue alone
steps:
  - queue: {name: work, topics: [jobs.new]}
  - queue: {name: audit, topics: [jobs.new]}
  - consumer: {name: worker, queue: work, on_message: [{retry: 50ms}, {retry: 50ms}, ack]}
  - consumer: {name: auditor, queue: audit}
  - publish: {topic: jobs.new}
  - await: len(acked("worker")) == 1
observe:
  worker: received("worker")
  auditor: received("auditor")
  done: fate("work").done
expect:
  - facts: {worker: [1, 1, 1], auditor: [1], done: 1}
