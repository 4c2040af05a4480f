format: 1
id: no-responders-mandatory
title: Nobody serves a mandatory request
question: A request with the mandatory flag goes to a topic that nobody serves. Is the caller told?
tags: [requests]
targets: [rabbitmq]
fixes: no-responders
steps:
  - consumer: {name: pricer, topics: [price.ask], on_message: reply}
  - request: {topic: stock.ask, timeout: 5s, as: ask, native: &mandatory {rabbitmq: {mandatory: true}}}
  - request: {topic: price.ask, native: *mandatory}
observe:
  told: sent("refused") == [1]
  code: step("ask").code
  served: received("pricer")
harm_if: not told
answer: "Told: {told}"
expect:
  - facts: {told: true, code: "312", served: [2]}
    answer: "Yes, at once: no route"
    because: The exchange returns a mandatory message that reaches no queue. A queue with no consumer would still take it.
