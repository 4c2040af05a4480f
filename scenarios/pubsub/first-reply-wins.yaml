format: 1
id: first-reply-wins
title: Several responders
question: A quick service and a slow one both subscribe to a request's topic. Whose reply is used, and who does the work?
tags: [requests, trap]
steps:
  - consumer: {name: slow, topics: [price.ask], work: 2s, on_message: reply}
  - consumer: {name: quick, topics: [price.ask], on_message: reply}
  - request: {topic: price.ask}
observe:
  used: map(replies(), .consumer)
  worked: sort(map(deliveries("slow", "quick"), .consumer))
  finished: acked("slow", "quick")
harm_if: len(worked) > 1
answer: "The caller used {used}; {worked} did the work"
expect:
  - targets: [nats-core, rabbitmq]
    facts: {used: [quick], worked: [quick, slow], finished: [1, 1]}
    answer: The first reply is used; both do the work
    because: Each subscriber gets the request, and the caller stops listening after one reply.
  - targets: [nats-jetstream]
    status: unsupported
  - targets: [kafka]
    status: unsupported
beliefs:
  - says: With several responders, the first reply is used and the rest are discarded.
    targets: [nats-core]
    holds_if: used == ["quick"] && len(finished) == 2
