format: 1
id: stop
title: A consumer that stops finishes what it holds, and gets no more
tags: [required]
steps:
  - queue: {name: work, topics: [jobs.new]}
  - consumer: {name: early, queue: work, on_message: hold}
  - publish: {topic: jobs.new, count: 2}
  - settle
  - stop: early
  - consumer: {name: late, queue: work}
  - publish: {topic: jobs.new, count: 2}
observe:
  early: acked("early")
  late: received("late")
expect:
  - facts: {early: [1, 2], late: [3, 4]}
