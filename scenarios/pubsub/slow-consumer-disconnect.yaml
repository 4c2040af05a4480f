format: 1
id: slow-consumer-disconnect
title: A subscriber stops reading for good
question: A worker's process freezes with an order in hand, and its connection stays open. When does the server act?
tags: [pubsub, failure, slow]
targets: [nats, rabbitmq-classic, rabbitmq-quorum, kafka]
sources:
  - https://github.com/nats-io/nats-server/blob/v2.15.3/server/client.go
  - https://www.rabbitmq.com/docs/4.2/heartbeats
timeout: 3m
steps:
  - queue: {name: orders, topics: [orders.created], ack_timeout: 2s, only: [nats, kafka]}
  - queue: {name: orders, topics: [orders.created], only: [rabbitmq]}
  - consumer: {name: frozen, queue: orders, prefetch: 1, on_message: hold}
  - publish: {topic: orders.created}
  - settle
  - stall: {name: frozen, as: freeze}
  - publish: {topic: orders.created, count: 100, size: 900KB, confirm: batch, only: [nats-core]}
  - consumer: {name: spare, queue: orders}
  - await: {until: len(received("spare")) == 1, within: 90s, only: [nats-jetstream, rabbitmq, kafka]}
  - api:
      subject: $SYS.REQ.ACCOUNT.PING.CONNZ
      body: {state: 1} # closed
      until: any(reply.data.connections, .name == "frozen")
      within: 15s
      as: closed
      only: [nats]
observe:
  passed_on: received("spare")
  cut_off: 'target startsWith "nats" ? step("closed").ok : passed_on == [1]'
  lost: fate("orders").lost
measure:
  acted_after_ms: 'target == "nats-core" ? step("closed").at + step("closed").took - step("freeze").at : deliveries("spare")[0].at - step("freeze").at'
figures:
  - {name: acted_after_ms, says: The broker acted after, unit: ms, main: true}
answer: "Cut off: {cut_off}; passed on: {passed_on}"
expect:
  - targets: [nats-core]
    facts: {cut_off: true, passed_on: [], lost: 101}
    answer: It is cut off once traffic piles up, and all that it was sent is lost
    because: The server closes a slow consumer when 64 MB wait for it, or a write has taken 10 s. It keeps no copy to give to another member.
  - targets: [nats-jetstream]
    facts: {cut_off: false, passed_on: [1], lost: 0}
    answer: Its order goes on after the ack wait; it stays connected
    because: A client is sent only what it has pulled, so nothing piles up. The server gives up on it after two pings, two minutes apart.
  - targets: [rabbitmq-classic, rabbitmq-quorum]
    facts: {cut_off: true, passed_on: [1], lost: 0}
    answer: It is cut off when its heartbeats stop, and its order goes on
    because: The broker closes a connection that has been silent for two or three times its heartbeat timeout, which this client sets to 10 s.
  - targets: [kafka-consumer]
    facts: {cut_off: true, passed_on: [1], lost: 0}
    answer: It is dropped from the group after the session timeout, and its order goes on
    because: The group gives the partitions of a member whose heartbeats have stopped to another, which starts at the last commit.
  - targets: [kafka-share]
    facts: {cut_off: true, passed_on: [1], lost: 0}
    answer: Its order goes on when its lock ends
    because: A record is locked for a time, whatever becomes of the member that has it.
beliefs:
  - says: A server waits for a subscriber that has stopped reading.
    holds_if: "!cut_off"
