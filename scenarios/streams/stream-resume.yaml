format: 1
id: stream-resume
title: A reader comes back
question: A reader finishes events 1 and 3, but not 2 or 4, and dies. Event 5 comes while it is away. What does it repeat or miss?
tags: [streams, failure, trap]
steps:
  - queue: {name: events, topics: [events.stored], ack_timeout: 1s}
  - consumer: {name: before, queue: events, on_message: {if: n % 2 == 1, do: ack, else: hold}}
  - publish: {topic: events.stored, count: 4, confirm: batch}
  - settle
  - crash: before
  - publish: {topic: events.stored}
  - settle
  - consumer: {name: after, queue: events}
observe:
  missed: without(sent(), acked("events"))
  repeated: fates("events").duplicated
  resumed_with: sort(acked("after"))
answer: "It missed {missed}, and repeated {repeated}"
expect:
  - targets: [nats-core]
    facts: {missed: [2, 4, 5], repeated: [], resumed_with: []}
    answer: It misses the unfinished ones, and the new one
    because: Core NATS keeps neither messages nor a reader's place.
  - targets: [nats-jetstream, rabbitmq-classic, rabbitmq-quorum]
    facts: {missed: [], repeated: [], resumed_with: [2, 4, 5]}
    answer: It misses nothing, and repeats nothing finished
    because: The broker tracks the ack of each message.
  - targets: [rabbitmq-stream]
    facts: {missed: [2], repeated: [], resumed_with: [4, 5]}
    answer: It misses event 2, which lies before its offset
    because: A reader's place is one number, so storing the offset of event 3 passes over event 2.
  - targets: [kafka-consumer]
    facts: {missed: [2], repeated: [], resumed_with: [4, 5]}
    answer: It misses 2, which the commit of 3 has passed
    because: A consumer group keeps one offset for each partition, so to commit a record commits all before it.
  - targets: [kafka-share]
    facts: {missed: [], repeated: [], resumed_with: [2, 4, 5]}
    answer: It gets just what was not finished
    because: A share group keeps the state of each record.
