format: 1
id: subscribe-race
title: Publishing right after subscribing
question: Another connection publishes the moment a subscriber has subscribed. Does it get that message, with a flush and without?
tags: [pubsub]
steps:
  - consumer: {name: hasty, topics: [ping.hasty], flush: false}
  - publish: {topic: ping.hasty, confirm: none}
  - consumer: {name: careful, topics: [ping.careful]}
  - publish: {topic: ping.careful, confirm: none}
observe:
  with_flush: received("careful")
measure:
  # Without a flush the outcome is a race, so it cannot be a fact.
  got_without_flush: len(received("hasty")) > 0
figures:
  - {name: got_without_flush, says: Got the message without a flush}
answer: "With a flush it got {with_flush}"
expect:
  - facts: {with_flush: [2]}
    answer: Safe once the broker has answered the subscriber
    because: Two connections have no order between them, until a round trip shows that the broker has the subscription.
beliefs:
  - says: A flush after subscribing makes the first message safe, on one server.
    targets: [nats-core]
    holds_if: with_flush == [2]
