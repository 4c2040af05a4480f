format: 1
id: wildcard-in-publish
title: Publishing to a wildcard
question: A publisher sends to a.*. Is it refused, and who gets it?
tags: [pubsub, wildcards]
steps:
  - consumer: {name: exact, topics: [a.b]}
  - consumer: {name: wild, topics: [a.*]}
  - publish: {topic: a.*, as: send}
observe:
  accepted: step("send").ok
  a_b_got: received("exact")
  a_star_got: map(deliveries("wild"), .topic)
answer: "Accepted: {accepted}; a.b got {a_b_got}"
expect:
  - targets: [nats, rabbitmq]
    facts: {accepted: true, a_b_got: [], a_star_got: [a.*]}
    answer: No error; the star is just a word
    because: Only a subscription's wildcards are expanded, so a.* matches the literal star and a.b does not.
  - targets: [kafka-consumer]
    facts: {accepted: false, a_b_got: [], a_star_got: []}
    answer: It is refused, as no topic can have that name
    because: A topic's name may hold only letters, digits, dots, hyphens and underscores.
  - targets: [kafka-share]
    status: unsupported
beliefs:
  - says: A publisher cannot reach several subjects through a wildcard.
    holds_if: a_b_got == []
  - says: A publish to a wildcard subject is refused.
    holds_if: "!accepted"
