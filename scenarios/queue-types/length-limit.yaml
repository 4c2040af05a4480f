format: 1
id: length-limit
title: A full queue refuses more
question: Ten orders go, one at a time, to a queue that keeps three and rejects the rest. How many does it take?
tags: [queue-types, limits]
sources:
  - https://github.com/rabbitmq/rabbitmq-server/blob/v4.2.5/deps/rabbit/src/rabbit_amqqueue_process.erl
  - https://github.com/rabbitmq/rabbitmq-server/blob/v4.2.5/deps/rabbit/src/rabbit_fifo.erl
steps:
  - queue: {name: orders, topics: [orders.created], max_length: 3, overflow: reject}
  - publish: {topic: orders.created, count: 10}
observe:
  confirmed: sent("confirmed")
  refused: sent("refused")
  kept: fates("orders").stored
answer: "Kept {kept}; refused {refused}"
expect:
  - targets: [nats-core]
    status: unsupported
  - targets: [nats-jetstream, rabbitmq-classic]
    facts: {confirmed: [1, 2, 3], refused: [4, 5, 6, 7, 8, 9, 10], kept: [1, 2, 3]}
    answer: It takes exactly 3, and refuses the rest
    because: The limit is checked before each message is stored.
  - targets: [rabbitmq-quorum]
    facts: {confirmed: [1, 2, 3, 4], refused: [5, 6, 7, 8, 9, 10], kept: [1, 2, 3, 4]}
    answer: It takes 4, one past the limit, and refuses the rest
    because: A quorum queue tells its publishers' channels to refuse only once it is over the limit, and keeps what it has by then.
  - targets: [rabbitmq-stream]
    status: refused
    code: "406"
    answer: A stream has no length limit
    because: A stream is bounded by bytes or age alone, and never refuses a message for being full.
  - targets: [kafka]
    status: unsupported
beliefs:
  - says: A full queue that is set to reject refuses new messages, and keeps the old.
    targets: [nats-jetstream, rabbitmq-classic, rabbitmq-quorum]
    holds_if: 10 in refused && kept == confirmed
  - says: A queue that is set to reject never holds more than its limit.
    targets: [nats-jetstream, rabbitmq-classic, rabbitmq-quorum]
    holds_if: len(kept) <= 3
