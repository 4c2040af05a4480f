format: 1
id: length-limit-dead-letter
title: A full queue refuses and dead-letters
question: Five orders go to a queue that keeps three, with the overflow reject-publish-dlx. Which are refused, and which dead-lettered?
tags: [queue-types, limits, dead-letters]
targets: [rabbitmq]
sources:
  - https://github.com/rabbitmq/rabbitmq-server/blob/v4.2.5/deps/rabbit/src/rabbit_quorum_queue.erl
steps:
  - queue: {name: dead}
  - queue:
      name: orders
      topics: [orders.created]
      max_length: 3
      dead_letter: dead
      native: {rabbitmq: {arguments: {x-overflow: reject-publish-dlx}}}
  - consumer: {name: auditor, queue: dead}
  - publish: {topic: orders.created, count: 5}
observe:
  refused: sent("refused")
  kept: fates("orders").stored
  dead_letters: received("auditor")
  reasons: uniq(map(deliveries("auditor"), .reason))
answer: "Refused {refused}; dead letters: {dead_letters}"
expect:
  - targets: [rabbitmq-classic]
    facts: {refused: [4, 5], kept: [1, 2, 3], dead_letters: [4, 5], reasons: [maxlen]}
    answer: The newest 2 are refused and dead-lettered
    because: The queue nacks a message that would pass the limit, and also sends it to the dead-letter exchange.
  - targets: [rabbitmq-quorum]
    facts: {refused: [], kept: [3, 4, 5], dead_letters: [1, 2], reasons: [maxlen]}
    answer: The setting is ignored, and the oldest 2 are pushed out
    because: A quorum queue accepts the argument but has no such overflow, and falls back to drop-head.
  - targets: [rabbitmq-stream]
    status: refused
    code: "406"
    answer: A stream has no length limit or dead letters
    because: A stream is bounded by bytes or age alone, and takes no dead-letter exchange.
beliefs:
  - says: With reject-publish-dlx, a full classic queue refuses a message and dead-letters it.
    targets: [rabbitmq-classic]
    holds_if: refused == [4, 5] && dead_letters == [4, 5]
  - says: A quorum queue refuses to be declared with reject-publish-dlx.
    targets: [rabbitmq-quorum]
    holds_if: status == "refused"
