format: 1
id: request-reply
title: A request and its reply
question: One service answers with a price, and another with an empty body. What does the caller get, and where?
tags: [requests]
steps:
  - consumer: {name: pricer, topics: [price.ask], on_message: {reply: "42"}}
  - consumer: {name: logger, topics: [log.write], on_message: {reply: ""}}
  - request: {topic: price.ask}
  - request: {topic: log.write}
observe:
  bodies: map(replies(), .body)
  responders: map(replies(), .consumer)
  handled: sort(received("pricer", "logger"))
  reply_address: uniq(map(replies(), split(.inbox, ".")[0]))
answer: "The replies were {bodies}"
expect:
  - targets: [nats-core]
    facts: {bodies: ["42", ""], responders: [pricer, logger], handled: [1, 2], reply_address: [_INBOX]}
    answer: Both replies come to a private inbox
    because: A request carries a reply subject of the caller's, and a reply is an ordinary publish to it.
  - targets: [rabbitmq]
    facts: {bodies: ["42", ""], responders: [pricer, logger], handled: [1, 2], reply_address: [amq]}
    answer: Both replies come by direct reply-to
    because: The reply goes straight to the caller's channel, with no queue between.
  - targets: [nats-jetstream]
    status: unsupported
  - targets: [kafka]
    status: unsupported
beliefs:
  - says: A reply comes to an inbox of the caller's own.
    targets: [nats-core]
    holds_if: reply_address == ["_INBOX"]
  - says: An empty reply serves as an acknowledgement.
    targets: [nats-core]
    holds_if: bodies[1] == ""
