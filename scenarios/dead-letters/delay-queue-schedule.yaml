format: 1
id: delay-queue-schedule
title: A message is scheduled for a time
question: One reminder is scheduled for the year 2200, and the next for a time that has passed. Does the second wait for the first?
tags: [delay]
targets: [nats-jetstream]
sources:
  - https://github.com/nats-io/nats-server/blob/v2.15.3/server/scheduler.go
steps:
  - queue:
      name: due
      topics: [reminders.>]
      native: {nats-jetstream: {stream: {allow_msg_schedules: true}, consumer: {filter_subject: reminders.due}}}
  - consumer: {name: worker, queue: due}
  - publish:
      topic: reminders.set.{n}
      headers: {Nats-Schedule: "@at 2200-01-01T00:00:00Z", Nats-Schedule-Target: reminders.due}
  - publish:
      topic: reminders.set.{n}
      headers: {Nats-Schedule: "@at 2020-01-01T00:00:00Z", Nats-Schedule-Target: reminders.due}
  - await: {until: len(received("worker")) > 0, within: 3s}
observe:
  confirmed: sent("confirmed")
  delivered: received("worker")
answer: "Delivered: {delivered}"
expect:
  - versions: "<2.12"
    facts: {confirmed: [1, 2], delivered: []}
    answer: Both are accepted, and neither is acted on
    because: Before 2.12 the server passes over a stream setting that it does not know, and the headers mean nothing to it.
  - versions: ">=2.12"
    facts: {confirmed: [1, 2], delivered: [2]}
    answer: The one that is due comes; the other is held
    because: A stream with allow_msg_schedules keeps a deadline for each schedule's subject, and then copies the message to its target.
