format: 1
id: fetch
title: A fetch takes what is there, up to its count, and waits for nothing
steps:
  - queue: {name: work, topics: [jobs.new]}
  - fetch: {name: early, queue: work, count: 5}
  - publish: {topic: jobs.new, count: 3}
  - fetch: {name: first, queue: work, count: 2}
  - fetch: {name: second, queue: work, count: 5}
observe:
  early: received("early")
  first: received("first")
  second: received("second")
expect:
  - facts: {early: [], first: [1, 2], second: [3]}
