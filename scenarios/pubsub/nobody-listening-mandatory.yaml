format: 1
id: nobody-listening-mandatory
title: Nobody is listening to a mandatory publish
question: An order goes to a topic that nobody takes, with the mandatory flag. Is the publisher told?
tags: [pubsub]
targets: [rabbitmq]
fixes: nobody-listening
steps:
  - queue: {name: invoices, topics: [invoices.*]}
  - publish: {topic: orders.created, as: send, native: &mandatory {rabbitmq: {mandatory: true}}}
  - publish: {topic: invoices.created, native: *mandatory}
observe:
  refused: sent("refused")
  confirmed: sent("confirmed")
  code: step("send").code
harm_if: len(refused) == 0
answer: "Refused: {refused}"
expect:
  - facts: {refused: [1], confirmed: [2], code: "312"}
    answer: Yes; the message comes back as unroutable
    because: The exchange returns a mandatory message that reaches no queue.
