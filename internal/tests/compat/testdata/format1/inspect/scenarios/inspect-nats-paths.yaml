format: 1
id: inspect-nats-paths
title: "NATS: where messages go"
question: Where does a message go when it is published, rejected, always given back, or one too many?
tags: [inspect]
targets: [nats-jetstream]
timeout: 3m4s
steps:
  - load: {file: inspect-nats.json, may_fail: true, as: load}
  - probe: {what: paths, as: probe}
observe:
  loaded: step("load").reply
  queues: step("probe").reply.queues
  entrances: step("probe").reply.entrances
  policies: step("probe").reply.policies
  rejected: step("probe").reply.rejected
  poison: step("probe").reply.poison
  overflow: step("probe").reply.overflow
  expired: step("probe").reply.expired
  changed: step("probe").reply.changed
  tried: len(queues)
answer: "Queues tried: {tried}"
