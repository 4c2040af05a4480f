format: 1
id: ack-pending-with-no-worker
title: An ack wait runs out while nobody pulls
question: >-
  A worker fetches an order, never acks it, and asks for no more. Once the ack wait is over, does the server still
  count the order as awaiting an ack?
tags: [known-change]
targets: [nats-jetstream]
sources:
  - https://github.com/nats-io/nats-server/issues/6093
  - https://github.com/nats-io/nats-server/pull/5995
matrix: {limit: [1, 3]}
steps:
  - queue: {name: orders, topics: [orders.created], ack_timeout: 200ms, delivery_limit: $limit}
  - publish: {topic: orders.created}
  - fetch: {name: worker, queue: orders, on_message: hold}
  - api: {subject: $JS.API.CONSUMER.INFO.orders.orders, until: reply.num_ack_pending == 0, within: 1500ms, as: info}
observe:
  pending: step("info").reply.num_ack_pending
answer: "num_ack_pending is {pending}"
expect:
  - where: limit == 3
    facts: {pending: 1}
    because: A message that is due for another delivery stays on the pending list.
  - where: limit == 1
    versions: "<2.10.22"
    facts: {pending: 1}
    because: The server looks at the delivery limit only when it serves a pull, and none comes.
  - where: limit == 1
    versions: ">=2.10.22"
    facts: {pending: 0}
    because: The server looks at the delivery limit when the ack wait ends, and takes a message that has reached it off the list.
