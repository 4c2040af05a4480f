format: 1
id: user
title: A user may do what is listed, and no more
steps:
  - queue: {name: work, topics: [jobs.new, jobs.secret]}
  - user: {name: app, publish: [jobs.new], consume: [work]}
  - consumer: {name: worker, queue: work, user: app}
  - publish: {topic: jobs.secret, user: app}
  - publish: {topic: jobs.new, user: app}
observe:
  got: acked("worker")
expect:
  - facts: {got: [2]}
