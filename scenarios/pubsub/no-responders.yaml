format: 1
id: no-responders
title: Nobody serves the request
question: A request goes to a topic that nobody serves. Does the caller learn that before its time-out of two seconds?
tags: [requests, trap]
steps:
  - consumer: {name: pricer, topics: [price.ask], on_message: reply}
  - request: {topic: stock.ask, timeout: 2s, as: ask}
  - request: {topic: price.ask}
observe:
  told: sent("refused") == [1]
  timed_out: sent("unknown") == [1]
  code: step("ask").code
  served: received("pricer")
measure:
  waited_ms: step("ask").took
figures:
  - {name: waited_ms, says: The caller waited, unit: ms, main: true}
harm_if: not told
answer: "Told: {told}"
expect:
  - targets: [nats-core]
    facts: {told: true, timed_out: false, code: "503", served: [2]}
    answer: "Yes, at once: no responders"
    because: The server answers a request that has no subscriber with the status 503.
  - targets: [rabbitmq]
    facts: {told: false, timed_out: true, served: [2]}
    answer: No; it waits out its time-out
    because: The exchange drops a message that it cannot route, unless the publish is mandatory.
  - targets: [nats-jetstream]
    status: unsupported
  - targets: [kafka]
    status: unsupported
beliefs:
  - says: A caller learns that nobody serves its request only by timing out.
    targets: [nats-core, rabbitmq]
    holds_if: timed_out
