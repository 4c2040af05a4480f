format: 1
id: atomic-publish-full-queue
title: Five messages as one, where three fit
question: Five orders are committed as one, to a queue that takes three and refuses more. Is it all or nothing?
tags: [publishing, limits, trap]
sources:
  - https://github.com/nats-io/nats-server/blob/v2.15.3/server/jetstream_batching.go
  - https://github.com/rabbitmq/rabbitmq-server/blob/v4.2.5/deps/rabbit/src/rabbit_channel.erl
  - https://www.rabbitmq.com/docs/4.2/semantics
steps:
  - queue: {name: orders, topics: [orders.created], max_length: 3, overflow: reject}
  - publish: {topic: orders.created, count: 5, atomic: commit, as: batch}
observe:
  committed: step("batch").ok
  code: step("batch").code
  kept: fates("orders").stored
answer: "Committed: {committed}; {kept} are kept"
expect:
  - targets: [nats-core]
    status: unsupported
  - targets: [nats-jetstream]
    versions: "<2.12"
    facts: {committed: false, code: "10077", kept: [1, 2, 3]}
    answer: Three are stored; the server knows no batches
    because: Before 2.12 the server passes over the batch headers, and takes or refuses each message by itself.
  - targets: [nats-jetstream]
    versions: ">=2.12"
    facts: {committed: false, code: "10077", kept: []}
    answer: Nothing is stored, and the commit fails
    because: The stream checks the whole batch against its limits before it stores any of it.
  - targets: [rabbitmq-classic]
    facts: {committed: false, code: "406", kept: [1, 2, 3]}
    answer: The commit fails, and three are stored all the same
    because: A commit hands the messages to the queue one by one. When one is refused the channel closes, and nothing is undone.
  - targets: [rabbitmq-quorum]
    facts: {committed: true, code: "", kept: [1, 2, 3, 4, 5]}
    answer: All five are stored, past the limit
    because: A quorum queue only tells the channel afterwards to refuse further messages, and by then the commit has sent all five.
  - targets: [rabbitmq-stream]
    status: refused
    code: "406"
    answer: A stream cannot refuse when full
    because: A stream has neither a length limit nor an overflow mode, and refuses the arguments.
  - targets: [kafka]
    status: unsupported
beliefs:
  - says: When a commit fails, none of its messages has been published.
    targets: [nats-jetstream, rabbitmq-classic]
    holds_if: committed || kept == []
