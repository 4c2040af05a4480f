format: 1
id: prefetch
title: Where workers compete and can give messages back, each holds no more than its prefetch
targets: [competing]
steps:
  - queue: {name: work, topics: [jobs.new]}
  - consumer: {name: worker, queue: work, prefetch: 3, on_message: [reject, ack, hold]}
  - publish: {topic: jobs.new, count: 10, confirm: batch}
observe:
  received: received("worker")
  # A log keeps the rejected message too.
  waiting: without(fates("work").stored, [1])
  lost: fate("work").lost
expect:
  - facts: {received: [1, 2, 3, 4, 5], waiting: [6, 7, 8, 9, 10], lost: 0}
