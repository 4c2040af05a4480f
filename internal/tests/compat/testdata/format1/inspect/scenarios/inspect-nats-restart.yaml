format: 1
id: inspect-nats-restart
title: "NATS: what outlives a restart"
question: Is each queue still there after a restart, with its message?
tags: [inspect]
targets: [nats-jetstream]
timeout: 3m4s
steps:
  - load: {file: inspect-nats.json, may_fail: true, as: load}
  - probe: restart
  - kill
  - restart
  - probe: {what: restarted, as: probe}
observe:
  loaded: step("load").reply
  restart: step("probe").reply.restart
  tried: len(restart)
answer: "Queues tried: {tried}"
