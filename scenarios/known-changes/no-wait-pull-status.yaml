format: 1
id: no-wait-pull-status
title: How a part-filled fetch ends
question: A client asks for five orders without waiting, and two are there. Then it asks again. With what status does each fetch end?
tags: [known-change]
targets: [nats-jetstream, rabbitmq-classic, rabbitmq-quorum]
sources:
  - https://github.com/nats-io/nats-server/issues/5373
steps:
  - queue: {name: orders, topics: [orders.created]}
  - publish: {topic: orders.created, count: 2}
  - fetch: {name: worker, queue: orders, count: 5, as: part-filled}
  - settle
  - fetch: {name: worker, queue: orders, count: 5, as: empty}
observe:
  got: received("worker")
  part_filled: step("part-filled").reply.status
  empty: step("empty").reply.status
answer: "Part-filled: {part_filled}; empty: {empty}"
expect:
  - facts: {got: [1, 2]}
  - targets: [nats-jetstream]
    versions: "<2.11.11 || >=2.12.0, <2.12.2"
    facts: {part_filled: "408", empty: "404"}
    answer: 408 when part-filled, 404 when empty
    because: A no-wait pull that has brought something is ended as if it had expired, so a client sees a time-out where none was.
  - targets: [nats-jetstream]
    versions: ">=2.11.11, <2.12.0 || >=2.12.2"
    facts: {part_filled: "404", empty: "404"}
    answer: 404 both times
    because: A no-wait pull ends with No Messages when the consumer runs dry, whatever it has brought.
  - targets: [rabbitmq-classic, rabbitmq-quorum]
    facts: {part_filled: basic.get-empty, empty: basic.get-empty}
    answer: basic.get-empty both times
    because: basic.get brings one message, so the client repeats it until the broker says that there is none.
