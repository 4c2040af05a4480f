format: 1
id: crash
title: The acks of a consumer that crashes have arrived, and the broker knows that it is gone
tags: [required]
steps:
  - queue: {name: work, topics: [jobs.new]}
  - consumer: {name: doomed, queue: work}
  - publish: {topic: jobs.new, count: 3}
  - await: len(acked("doomed")) == 3
  - crash: doomed
  - consumer: {name: survivor, queue: work}
  - publish: {topic: jobs.new, count: 20, confirm: batch}
observe:
  only_the_new: received("survivor") == 4..23
expect:
  - facts: {only_the_new: true}
