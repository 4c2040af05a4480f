# Every later release must open this file, read it the same way and give it the same hash. Never edit it.
format: 1
id: every-option
title: Every step and option of format 1
question: Does a later release still read them?
tags: [fixture, cluster]
fixes: worker-crash
sources: [https://example.com/report#1]
targets: [nats, rabbitmq-quorum]
timeout: 2m
topology: {clusters: [3, 1], leaves: [1], late: [3]}
versions: {nats: 2.10.27}
settings: {nats: {max_payload: 2048}}
rounds: 2
guarantees: {nats: none, nats-jetstream: on disk}
steps:
  - queue: &orders
      name: orders
      topics: ["orders.*", "late.>"]
      durable: false
      exclusive: true
      auto_delete: true
      expires: 1m
      ttl: 0s
      max_length: 10
      max_bytes: 4096
      overflow: reject
      delivery_limit: 3
      dead_letter: dead
      ack_timeout: 500ms
      max_priority: 5
      single_active: true
      shards: 2
      replicas: 3
      node: 1
      native:
        nats-jetstream: {stream: {retention: interest}}
        rabbitmq: {arguments: {x-one: 1, x-two: 2}}
        rabbitmq-quorum: {arguments: {x-two: null}}
  - queue: {name: dead}
  - queue: {<<: *orders, max_length: 11, may_fail: true, as: again}
  - consumer:
      name: worker
      queue: orders
      count: 2
      prefetch: 4
      stop_after: 20
      work: 1ms
      priority: -1
      from: {time: again}
      flush: false
      node: 2
      on_message:
        - ack
        - hold
        - requeue
        - {requeue: 1s}
        - reply
        - {reply: ""}
        - {republish: "retry.{n}"}
        - {if: attempt < 3, do: reject, else: block}
  - consumer: {name: listener, topics: orders.created, ack: auto}
  - consumer: {name: stray, queue: Orders, undeclared: true, from: first}
  - consumer: {name: by-number, queue: orders, from: {message: 2}}
  - consumer: {name: by-offset, queue: orders, from: {offset: 0}, only: nats}
  - publish:
      topic: "orders.{n}"
      count: 100
      size: 0
      headers: {text: "#{n}", whole: 1, part: 1.5, flag: true}
      id: "order-{n}"
      ttl: 2s
      priority: 9
      persistent: false
      confirm: batch
      rate: 50
      background: true
      timeout: 3s
      node: 1
      as: load
  - request: {topic: orders.created, timeout: 1s}
  - fetch: {name: once, queue: dead, count: 2, on_message: hold, node: 1}
  - fetch: {name: once, queue: elsewhere, undeclared: true}
  - await: len(received("worker")) > 0
  - await: {until: stored("dead") > 0, within: 1s, as: died}
  - wait: 10ms
  - settle
  - record: {so_far: len(acked("worker-1"))}
  - measure: {bytes: memory()}
  - crash: worker-1
  - stop: {name: worker, how: unsubscribe}
  - stop: listener
  - api: {subject: $JS.API.STREAM.INFO.orders, body: {subjects_filter: ">"}, until: reply.state.messages > 0, within: 1s}
    only: [nats-jetstream]
  - api: {method: GET, path: "/api/queues/{vhost}/orders", only: [rabbitmq]}
  - kill: {leader_of: orders}
  - restart: {}
  - pause: {node: 2}
  - resume
  - partition: {node: 1}
  - heal:
  - join: {node: 3}
  - upgrade: {node: 1, to: 2.11.17, only: [nats]}
  - stop: load
observe:
  lost: fate("orders").lost
  died: step("died").ok
measure:
  kib: bytes / 1024
answer: "{lost} lost, in {kib} KiB"
expect:
  - {targets: [nats-core], status: unsupported}
  - {targets: [rabbitmq], versions: ">=4.0", status: refused, code: 406, facts: {so_far: 0}, because: It says no., answer: "No"}
  - {targets: [nats-jetstream], facts: {lost: 0, died: true}}
beliefs:
  - {says: Nothing is lost., targets: [nats], versions: "<3", holds_if: status == "observed" && lost == 0}
