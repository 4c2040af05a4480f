format: 1
id: stream-last-after-burst
title: '"last" after a burst'
question: One event is sent alone, and five more as one batch. What does a reader get who starts at "last"?
tags: [streams, trap]
targets: [log]
steps:
  - queue: {name: events, topics: [events.stored]}
  - publish: {topic: events.stored}
  # Without sub-entries, how a batch is cut into chunks depends on timing.
  - publish: {topic: events.stored, count: 5, confirm: batch, native: {rabbitmq-stream: {sub_entry_size: 5}}}
  - consumer: {name: reader, queue: events, from: last}
observe:
  got: received("reader")
answer: "It got {got}"
expect:
  - targets: [nats-jetstream]
    facts: {got: [6]}
    answer: Just the last event
    because: A stream stores and addresses each message by itself.
  - targets: [rabbitmq-stream]
    facts: {got: [2, 3, 4, 5, 6]}
    answer: The whole last batch, all 5
    because: A stream is written in chunks, and "last" is the start of the last chunk.
  - targets: [kafka]
    facts: {got: [6]}
    answer: Just the last
    because: The broker sends the whole batch, and the client passes over the records before its offset.
beliefs:
  - says: A reader that starts at "last" gets just the last message.
    holds_if: got == [6]
