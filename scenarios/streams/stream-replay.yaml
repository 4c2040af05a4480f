format: 1
id: stream-replay
title: Reading twice
question: A worker has finished five events. Can two more readers read them again from the start?
tags: [streams]
steps:
  - queue: {name: events, topics: [events.stored]}
  - consumer: {name: worker, queue: events}
  - publish: {topic: events.stored, count: 5, confirm: batch}
  - settle
  - record: {finished: acked("worker"), kept: stored("events")}
  - consumer: {name: reader, queue: events, from: first, count: 2}
observe:
  first_replay: received("reader-1")
  second_replay: received("reader-2")
answer: "{kept} were kept, and the replays gave {first_replay} and {second_replay}"
expect:
  - targets: [nats-core]
    status: unsupported
  - targets: [nats-jetstream, rabbitmq-stream]
    facts: {finished: &all [1, 2, 3, 4, 5], kept: 5, first_replay: *all, second_replay: *all}
    answer: Yes; each gets all 5 again
    because: With the default retention an ack removes nothing from a log. A reader just moves its own cursor.
  - targets: [rabbitmq-classic, rabbitmq-quorum]
    status: refused
    code: "406"
    facts: {finished: *all, kept: 0}
    answer: No; an acked message is gone
    because: A queue deletes a message when it is acked, and has no offset to go back to.
  - targets: [kafka]
    facts: {finished: *all, kept: 5, first_replay: *all, second_replay: *all}
    answer: Yes, each in a group of its own
    because: Only retention and compaction remove records. What is finished is a matter of each group's own state.
beliefs:
  - says: Reading a stream removes nothing from it.
    targets: [log]
    holds_if: first_replay == 1..5 && second_replay == 1..5
