format: 1
id: shards
title: A key stays on one shard, and every shard is read
steps:
  - queue: {name: work, topics: [jobs.*], shards: 2}
  - consumer: {name: worker, queue: work, count: 2}
  - publish: {topic: jobs.same, count: 10, confirm: batch}
  - publish: {topic: "jobs.key-{n}", count: 100, confirm: batch}
observe:
  each_once: sort(received("worker")) == 1..110
  workers_of_one_key: len(uniq(map(filter(deliveries("worker"), .n <= 10), .consumer)))
  workers: len(uniq(map(deliveries("worker"), .consumer)))
expect:
  - facts: {each_once: true, workers_of_one_key: 1, workers: 2}
