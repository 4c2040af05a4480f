format: 1
id: requeue
title: A requeued message comes again, marked as such
steps:
  - queue: {name: work, topics: [jobs.new]}
  - consumer: {name: worker, queue: work, on_message: [requeue, requeue, ack]}
  - publish: {topic: jobs.new}
observe:
  redelivered: map(deliveries("worker"), .redelivered)
  done: fate("work").done
expect:
  - facts: {redelivered: [false, true, true], done: 1}
