format: 1
id: refused-publish-keeps-id
title: A refused publish uses up its id
question: >-
  A stream with three replicas refuses an order because it asks for a TTL. The publisher sends it again under the
  same id, without the TTL. Is it stored?
tags: [known-change, cluster]
targets: [nats-jetstream]
sources:
  - https://github.com/nats-io/nats-server/pull/6717
nodes: 3
steps:
  - queue: {name: orders, topics: [orders.created], replicas: 3}
  - publish: {topic: orders.created, id: order-1, headers: {Nats-TTL: 1h}, as: first}
  - publish: {topic: orders.created, id: order-1, as: corrected}
observe:
  codes: '[step("first").code, step("corrected").code]'
  kept: fates("orders").stored
answer: "The refusals are {codes}; {kept} is kept"
expect:
  - versions: "<2.11"
    facts: {codes: ["", ""], kept: [1]}
    answer: The first is stored, so the second is a real duplicate
    because: Before 2.11 the server knows no Nats-TTL, and stores it like any header.
  - versions: ">=2.11.0 <2.11.2"
    facts: {codes: ["10166", "10158"], kept: []}
    answer: No; it is refused as a duplicate, and nothing is stored
    because: The leader notes the id before the replicas find that the stream allows no TTL.
  - versions: ">=2.11.2"
    facts: {codes: ["10166", ""], kept: [2]}
    answer: It is stored
    because: The leader checks the TTL before it notes the id.
beliefs:
  - says: A publish that was refused can be sent again under the same id.
    versions: ">=2.11"
    holds_if: kept == [2]
