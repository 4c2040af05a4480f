format: 1
id: requeue-after-crash-rotates
title: Looking at the head of a queue after a crash
question: >-
  A worker dies holding three of five orders. Someone then takes one order and gives it back, four times over.
  Is it the same order each time?
tags: [known-change, failure]
targets: [rabbitmq-classic, rabbitmq-quorum]
sources:
  - https://github.com/rabbitmq/rabbitmq-server/issues/6804
  - https://github.com/rabbitmq/rabbitmq-server/pull/11937
steps:
  - queue: {name: orders, topics: [orders.created]}
  - publish: {topic: orders.created, count: 5}
  - consumer: {name: doomed, queue: orders, prefetch: 3, on_message: hold}
  - settle
  - crash: doomed
  - settle
  - fetch: &look {name: viewer, queue: orders, on_message: requeue}
  - settle
  - fetch: *look
  - settle
  - fetch: *look
  - settle
  - fetch: *look
observe:
  seen: received("viewer")
answer: "The viewer sees {seen}"
expect:
  - targets: [rabbitmq-classic]
    facts: {seen: [1, 1, 1, 1]}
    because: A classic queue puts a message back in its old place.
  - targets: [rabbitmq-quorum]
    versions: "<4.0"
    facts: {seen: [1, 2, 3, 4]}
    because: With no delivery limit, a requeued message goes to the back of the whole queue.
  - targets: [rabbitmq-quorum]
    versions: ">=4.0"
    facts: {seen: [1, 2, 3, 1]}
    because: >-
      Under the default delivery limit, returned messages form a line of their own that is served first. A requeued one
      joins the end of that line, so the dead worker's three take turns.
beliefs:
  - says: Taking a message and giving it back leaves the queue as it was.
    holds_if: seen == [1, 1, 1, 1]
