format: 1
id: request
title: A request gets its reply
steps:
  - queue: {name: work, topics: [jobs.new]}
  - consumer: {name: worker, queue: work, on_message: {reply: done}}
  - request: {topic: jobs.new, count: 2}
observe:
  replies: map(replies(), [.n, .consumer, .body])
expect:
  - facts: {replies: [[1, worker, done], [2, worker, done]]}
