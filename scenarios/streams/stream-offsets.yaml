format: 1
id: stream-offsets
title: Where a reader can start
question: Five events are stored, and a sixth follows. What do readers get who start at first, last, next, offset 3 or a time?
tags: [core, streams]
sources:
  - https://github.com/rabbitmq/rabbitmq-server/blob/v4.2.5/deps/rabbit/src/rabbit_amqqueue.erl
steps:
  - queue: {name: events, topics: [events.stored]}
  - publish: {topic: events.stored, count: 3}
  # Brokers keep times to the millisecond or coarser, so the instant needs room on both sides.
  - wait: 50ms
  - wait: {for: 50ms, as: noon}
  - publish: {topic: events.stored, count: 2}
  - consumer: {name: first, queue: events, from: first}
  - consumer: {name: last, queue: events, from: last}
  - consumer: {name: next, queue: events, from: next}
  - consumer: {name: offset, queue: events, from: {offset: 3}}
  - consumer: {name: time, queue: events, from: {time: noon}}
  - settle
  - record: {from_last: received("last"), next_at_first: received("next")}
  - publish: {topic: events.stored}
observe:
  from_first: received("first")
  from_next: received("next")
  from_offset_3: received("offset")
  from_time: received("time")
answer: "last gives {from_last}, next {from_next}, offset 3 {from_offset_3}"
expect:
  - targets: [nats-core]
    status: unsupported
  - targets: [rabbitmq-classic, rabbitmq-quorum]
    status: refused
    code: "406"
    answer: A queue has no place to start from
    because: A classic or quorum queue has no offsets to read from, and refuses x-stream-offset as an invalid argument.
  - targets: [nats-jetstream, rabbitmq-stream]
    facts: {from_first: [1, 2, 3, 4, 5, 6], from_last: [5], next_at_first: [], from_next: [6], from_time: [4, 5, 6]}
    because: A reader has a cursor of its own. Each event was confirmed alone, so the last thing stored is one event.
  - targets: [nats-jetstream]
    facts: {from_offset_3: [3, 4, 5, 6]}
    answer: All five starts work; offset 3 is the third event
    because: Stream sequences count from 1.
  - targets: [rabbitmq-stream]
    facts: {from_offset_3: [4, 5, 6]}
    answer: All five starts work; offset 3 is the fourth event
    because: Offsets count from 0.
  - targets: [kafka]
    facts: {from_first: [1, 2, 3, 4, 5, 6], from_last: [5], next_at_first: [], from_next: [6], from_time: [4, 5, 6], from_offset_3: [4, 5, 6]}
    answer: Each starts where it asks; offsets count from 0
    because: A group can be set to any offset. The broker finds the log's ends and the first record from a time on, by the publisher's timestamps.
beliefs:
  - says: A reader that starts at "last" gets the last message.
    targets: [log]
    holds_if: from_last == [5]
  - says: A reader that starts at "next" gets nothing that was already stored.
    targets: [log]
    holds_if: next_at_first == []
