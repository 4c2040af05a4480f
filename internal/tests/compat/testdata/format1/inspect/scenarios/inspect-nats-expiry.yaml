format: 1
id: inspect-nats-expiry
title: "NATS: what expires"
question: Where does a message go when nobody reads it in time?
tags: [inspect]
targets: [nats-jetstream]
timeout: 3m4s
steps:
  - load: {file: inspect-nats.json, may_fail: true, as: load}
  - probe: {what: expiry, as: probe}
observe:
  loaded: step("load").reply
  expired: step("probe").reply.expired
  circled: step("probe").reply.circled
  changed: step("probe").reply.changed
  tried: len(expired)
answer: "Queues in which messages expire: {tried}"
