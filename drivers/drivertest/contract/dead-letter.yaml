format: 1
id: dead-letter
title: Settle covers a dead letter in transit
steps:
  - queue: {name: failed}
  - queue: {name: work, topics: [jobs.new], dead_letter: failed}
  - consumer: {name: auditor, queue: failed}
  - consumer: {name: worker, queue: work, on_message: reject}
  - publish: {topic: jobs.new, count: 20, confirm: batch}
observe:
  all_arrived: sort(received("auditor")) == 1..20
  dead_lettered: fate("work").dead_lettered
expect:
  - facts: {all_arrived: true, dead_lettered: 20}
