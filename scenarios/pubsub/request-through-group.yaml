format: 1
id: request-through-group
title: Requests to three replicas
question: Three replicas serve one queue. How many of them see each of 45 requests?
tags: [requests, sharing]
fixes: first-reply-wins
steps:
  - queue: {name: pricers, topics: [price.ask]}
  - consumer: {name: pricer, queue: pricers, count: 3, on_message: reply}
  - request: {topic: price.ask, count: 45}
observe:
  each_once: sort(received("pricers")) == 1..45
  answered: len(replies())
  # A fair random pick leaves a replica idle less than once in ten million runs.
  replicas_used: len(uniq(map(deliveries("pricers"), .consumer)))
harm_if: not each_once
answer: "{replicas_used} replicas saw requests, and {answered} were answered"
expect:
  - targets: [nats-core, rabbitmq-classic, rabbitmq-quorum]
    facts: {each_once: true, answered: 45, replicas_used: 3}
    answer: Exactly one; all three share the work
    because: A request is an ordinary message, so the queue gives it to one member.
  - targets: [rabbitmq-stream]
    facts: {each_once: false, answered: 45, replicas_used: 3}
    answer: All three; each does every request
    because: Each reader of a stream gets the whole log, and the caller takes the first reply.
  - targets: [nats-jetstream]
    status: unsupported
  - targets: [kafka]
    status: unsupported
beliefs:
  - says: A request to a queue group reaches exactly one member.
    targets: [nats-core]
    holds_if: each_once
