format: 1
id: atomic
title: Settle does not wait for an atomic publish that is left open, and none of it counts as lost
steps:
  - queue: {name: work, topics: [jobs.new]}
  - publish: {topic: jobs.new, count: 2, atomic: open}
  - publish: {topic: jobs.new, count: 2, atomic: commit}
  - consumer: {name: worker, queue: work}
observe:
  committed_arrive: 3 in received("worker") && 4 in received("worker")
  lost: fate("work").lost
expect:
  - facts: {committed_arrive: true, lost: 0}
