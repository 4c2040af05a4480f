format: 1
id: explore-1-1
title: Traffic under power_cut, power_cut, power_cut, power_cut, power_cut
targets: [nats-jetstream]
tags: [fault]
settings:
  nats: {"max_payload":65536}
timeout: 2m52s
steps:
  - queue: {name: orders, topics: [orders], ack_timeout: 5s}
  - consumer: {name: worker, queue: orders, prefetch: 20}
  - write_back
  - publish: {topic: orders, count: 1000000, rate: 200, size: 64, timeout: 2s, background: true, as: load}
  - await: len(sent("confirmed")) >= 20
  - wait: 100ms
  - power_cut: {node: 1}
  - wait: 1s
  - restart: {node: 1, wait: false}
  - wait: 50ms
  - power_cut: {node: 1}
  - wait: 50ms
  - restart: {within: 40s, may_fail: true}
  - wait: 1s
  - power_cut: {node: 1}
  - wait: 300ms
  - restart: {within: 40s, may_fail: true}
  - wait: 100ms
  - power_cut: {node: 1}
  - wait: 50ms
  - restart: {node: 1, wait: false}
  - wait: 100ms
  - power_cut: {node: 1}
  - wait: 100ms
  - restart: {node: 1, wait: false}
  - restart: {within: 40s, may_fail: true}
  - stop: load
  - publish: {topic: orders, count: 10000, rate: 10, background: true, as: after}
  - await: {until: 'sent("confirmed", "after") != [] && any(received("worker"), # > 1000000)', within: 40s, as: recovery}
  - record: {serves: step("recovery").ok}
  - stop: after
observe:
  lost: len(without(fates("orders").lost, sent("unknown")))
  damaged: damaged("orders")
  phantoms: phantoms("orders")
measure:
  confirmed: len(sent("confirmed"))
answer: "{lost} of {confirmed} confirmed messages are lost"
expect:
  - facts: {lost: 0, damaged: [], phantoms: [], serves: true}
