format: 1
id: republish
title: A republished message keeps its number and headers, and settle follows it
steps:
  - queue: {name: work, topics: [jobs.new]}
  - queue: {name: mail, topics: [mail.new]}
  - consumer: {name: postie, queue: mail}
  - consumer: {name: worker, queue: work, on_message: {republish: mail.new}}
  - publish: {topic: jobs.new, count: 2, headers: {job: "job-{n}"}}
observe:
  passed_on: received("postie")
  headers: map(deliveries("postie"), .headers.job)
expect:
  - facts: {passed_on: [1, 2], headers: [job-1, job-2]}
