format: 1
id: barrier
title: Settle covers messages that nobody confirmed
tags: [required]
steps:
  - queue: {name: work, topics: [jobs.new]}
  - consumer: {name: worker, queue: work}
  - publish: {topic: jobs.new, confirm: none}
  - settle
  - record: {after_one: len(acked("worker"))}
  - publish: {topic: jobs.new, count: 500, confirm: none}
  - settle
  - record: {after_many: len(acked("worker"))}
  - publish: {topic: jobs.new, confirm: none}
observe:
  at_the_end: len(acked("worker"))
  unconfirmed: len(sent("unconfirmed"))
expect:
  - facts: {after_one: 1, after_many: 501, at_the_end: 502, unconfirmed: 502}
