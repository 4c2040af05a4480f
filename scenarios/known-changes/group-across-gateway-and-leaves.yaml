format: 1
id: group-across-gateway-and-leaves
title: One queue group on two leaves, with a gateway between their hubs
question: >-
  A group has a member on each of two leaf nodes, and a plain subscriber on the far leaf draws every message
  across the gateway. Does the group still get each message once?
tags: [known-change, cluster]
targets: [nats-core]
sources:
  - https://github.com/nats-io/nats-server/pull/6517
  - https://github.com/nats-io/nats-server/blob/v2.10.24/server/leafnode.go
  - https://github.com/nats-io/nats-server/blob/v2.15.3/server/gateway.go
topology: {clusters: [1, 1], leaves: [1, 2]}
steps:
  - queue: {name: packers, topics: [orders.created]}
  - consumer: {name: near, queue: packers, node: 3}
  - consumer: {name: far, queue: packers, node: 4}
  - consumer: {name: auditor, topics: [orders.created], node: 4}
  - publish: {topic: orders.created, count: 100, confirm: batch, node: 3}
observe:
  group: len(received("packers"))
  far: len(received("far"))
  audited: len(received("auditor"))
answer: "The group gets {group} deliveries of 100 messages"
expect:
  - facts: {audited: 100}
  - versions: "<=2.10.24"
    facts: {group: 200, far: 100}
    because: >-
      The near leaf serves the group, and sends the message on for the plain subscriber alone. Its hub ignores that, and
      offers the message to the group again across the gateway.
  - versions: ">=2.10.27"
    facts: {group: 100, far: 0}
    because: >-
      The near hub offers a message across the gateway only to the groups that its leaf named, and the leaf leaves out
      one that it has served.
