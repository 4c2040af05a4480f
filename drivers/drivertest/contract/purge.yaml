format: 1
id: purge
title: A purge removes what waits, and the account says so
steps:
  - queue: {name: work, topics: [jobs.new]}
  - publish: {topic: jobs.new, count: 3}
  - purge: work
  - publish: {topic: jobs.new}
  - consumer: {name: worker, queue: work}
observe:
  got: received("worker")
  lost: fate("work").lost
expect:
  - facts: {got: [4], lost: 0}
