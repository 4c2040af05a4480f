format: 1
id: group-across-topics
title: One group name on two topics
question: Two services both call their group "workers", one for orders and one for invoices. Does each get only its own?
tags: [sharing, trap]
steps:
  - queue: {name: workers, topics: [orders.created]}
  - consumer: {name: packer, queue: workers}
  - queue: {name: workers, topics: [invoices.created]}
  - consumer: {name: clerk, queue: workers}
  - publish: {topic: orders.created, count: 30, confirm: batch}
  - publish: {topic: invoices.created, count: 30, confirm: batch}
observe:
  packer_got: sort(uniq(map(deliveries("packer"), .topic)))
  clerk_got: sort(uniq(map(deliveries("clerk"), .topic)))
  delivered: len(received("workers"))
answer: "The packer got {packer_got}, the clerk {clerk_got}"
expect:
  - targets: [nats-core]
    facts: {packer_got: [orders.created], clerk_got: [invoices.created], delivered: 60}
    answer: Each gets only its own topic
    because: A message goes to one of the members whose subscription matches it, and here only one does.
  - targets: [nats-jetstream]
    status: refused
    code: "10058"
    answer: The second service is refused; the name is taken
    because: Here the name is also the stream's, and an account has one stream of a name. Consumers on two streams may share a name.
  - targets: [rabbitmq]
    facts: {packer_got: [invoices.created, orders.created], clerk_got: [invoices.created, orders.created]}
    answer: Both get both topics
    because: The name is one queue, and the second declaration adds a binding to it.
  - targets: [kafka]
    facts: {packer_got: [orders.created], clerk_got: [invoices.created], delivered: 60}
    answer: Each gets only its own topic
    because: Each member has its own subscription, and the group assigns a partition only to members that subscribe to its topic.
beliefs:
  - says: A group's name has no effect across subjects that do not overlap.
    targets: [nats-core]
    holds_if: packer_got == ["orders.created"] && clerk_got == ["invoices.created"]
