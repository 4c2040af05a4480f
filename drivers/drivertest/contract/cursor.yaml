format: 1
id: cursor
title: A consumer with a cursor of its own starts where it asks
steps:
  - queue: {name: work, topics: [jobs.new]}
  - publish: {topic: jobs.new, count: 3}
  - consumer: {name: everything, queue: work, from: first}
  - consumer: {name: second, queue: work, from: {message: 2}}
  - consumer: {name: news, queue: work, from: next}
  - publish: {topic: jobs.new}
observe:
  everything: received("everything")
  second: received("second")
  news: received("news")
expect:
  - facts: {everything: [1, 2, 3, 4], second: [2, 3, 4], news: [4]}
