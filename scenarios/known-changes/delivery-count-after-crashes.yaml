format: 1
id: delivery-count-after-crashes
title: The broker's count after workers die
question: Two workers in turn die with the same order in hand, and a third finishes it. What is the broker's count at each delivery?
tags: [known-change, failure]
targets: [nats-jetstream, rabbitmq-classic, rabbitmq-quorum]
sources:
  - https://github.com/nats-io/nats-server/issues/5346
  - https://github.com/nats-io/nats-server/pull/5338
steps:
  - queue: {name: orders, topics: [orders.created], ack_timeout: 1s}
  - publish: {topic: orders.created}
  - consumer: {name: first, queue: orders, on_message: hold}
  - settle
  - crash: first
  # The timeout runs out while the dead worker's pull is still on the server's list.
  - wait: {for: 1200ms, only: [nats]}
  - consumer: {name: second, queue: orders, on_message: hold}
  - settle
  - crash: second
  - wait: {for: 1200ms, only: [nats]}
  - consumer: {name: third, queue: orders}
observe:
  counts: map(deliveries("orders"), .broker_attempt)
answer: "It counts {counts}"
expect:
  - targets: [nats-jetstream]
    versions: "<=2.10.14"
    facts: {counts: [1, 3, 5]}
    answer: 1, 3, 5; each death counts twice
    because: The server counts a delivery before it finds that nobody listens to the dead worker's pull, and does not take that back.
  - targets: [nats-jetstream]
    versions: ">2.10.14"
    facts: {counts: [1, 2, 3]}
    answer: 1, 2, 3
    because: A delivery for which there turns out to be no client is not counted.
  - targets: [rabbitmq-quorum]
    facts: {counts: [1, 2, 3]}
    answer: 1, 2, 3
    because: The queue counts each return of the message, and a closed connection is one.
  - targets: [rabbitmq-classic]
    facts: {counts: [null, null, null]}
    answer: It keeps no count
    because: A classic queue only marks a message as redelivered.
beliefs:
  - says: The broker's count is the number of times that a worker got the message.
    targets: [nats-jetstream, rabbitmq-quorum]
    holds_if: counts == [1, 2, 3]
