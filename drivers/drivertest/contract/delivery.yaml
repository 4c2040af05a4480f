format: 1
id: delivery
title: A lone consumer gets every message once, in order, with its topic and headers
tags: [required]
steps:
  - queue: {name: work, topics: [jobs.new]}
  - consumer: {name: worker, queue: work}
  - publish: {topic: jobs.new, count: 2, headers: {job: "job-{n}"}}
  - publish: {topic: jobs.new, count: 600, confirm: batch, size: 0}
observe:
  in_order: received("worker") == 1..602
  topics: uniq(map(deliveries("worker"), .topic))
  headers: map(deliveries("worker")[:3], .headers.job)
  redelivered: any(deliveries("worker"), .redelivered)
  accepted: len(sent("confirmed")) + len(sent("unconfirmed"))
  done: fate("work").done
expect:
  - facts: {in_order: true, topics: [jobs.new], headers: [job-1, job-2, null], redelivered: false, accepted: 602, done: 602}
