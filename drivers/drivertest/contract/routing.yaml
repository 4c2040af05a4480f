format: 1
id: routing
title: A queue gets the messages of its own topics, and the driver says where each went
tags: [required]
steps:
  - queue: {name: work, topics: [jobs.new, jobs.urgent]}
  - queue: {name: mail, topics: [mail.new]}
  - consumer: {name: worker, queue: work}
  - consumer: {name: postie, queue: mail}
  - publish: {topic: jobs.new}
  - publish: {topic: mail.new}
  - publish: {topic: jobs.urgent}
  - publish: {topic: nobody.cares}
observe:
  worker: sort(received("worker"))
  postie: received("postie")
  done: fates("work").done
  lost: fate("work", "mail").lost
expect:
  - facts: {worker: [1, 3], postie: [2], done: [1, 3], lost: 0}
