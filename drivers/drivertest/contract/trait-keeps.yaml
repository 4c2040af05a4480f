format: 1
id: trait-keeps
title: A target that says it keeps messages has them for a consumer that comes later
tags: [required]
targets: [keeps]
steps:
  - queue: {name: work, topics: [jobs.new]}
  - publish: {topic: jobs.new, count: 3}
  - settle
  - consumer: {name: late, queue: work}
observe:
  got: received("late")
expect:
  - facts: {got: [1, 2, 3]}
