format: 1
id: holding
title: Settle does not wait for what a live consumer holds
tags: [required]
steps:
  - queue: {name: work, topics: [jobs.new]}
  - consumer: {name: worker, queue: work, on_message: [ack, hold]}
  - publish: {topic: jobs.new, count: 3}
observe:
  done: fates("work").done
  held: fates("work").held
expect:
  - facts: {done: [1], held: [2, 3]}
