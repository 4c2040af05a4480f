format: 1
id: queue-expiry
title: Declaring an idle queue again
question: A queue expires after 4 s unused, and is declared again after 2.5 s. Does that give it another 4 s?
tags: [queue-types, expiry]
sources:
  - https://github.com/nats-io/nats-server/blob/v2.15.3/server/consumer.go
  - https://www.rabbitmq.com/docs/4.2/ttl
  - https://www.rabbitmq.com/docs/4.2/quorum-queues
steps:
  # A quorum queue looks at its lease every 5 s, so its first look must fall between the old end and the new.
  - queue: {name: orders, topics: [orders.created], expires: 4s, as: first}
  - wait: 2500ms
  - record: {alive_before: exists("orders")}
  - queue: {name: orders, topics: [orders.created], expires: 4s, as: again}
  - await: {until: '!exists("orders")', within: 12s, as: expiry}
observe:
  expired: step("expiry").ok
  # Renewed, a quorum queue would pass its first look and last until its second, at 10 s; deleting one is slow,
  # so that is the line for it. The 100 ms allow for the broker's clock, which is not the lab's.
  renewed: >-
    step("expiry").at + step("expiry").took >
    (target == "rabbitmq-quorum" ? step("first").at + 9900 : step("again").at + 3900)
measure:
  lifetime_ms: step("expiry").at + step("expiry").took - step("first").at
figures:
  - {name: lifetime_ms, says: The queue lived for, unit: ms}
answer: "Renewed: {renewed}"
expect:
  - targets: [nats-core]
    status: unsupported
  - targets: [nats-jetstream]
    facts: {alive_before: true, expired: true, renewed: false}
    answer: "No: it goes before another 4 s have passed"
    because: Creating a consumer again with the same configuration changes nothing. Pulls and acks count as activity.
  - targets: [rabbitmq-classic]
    facts: {alive_before: true, expired: true, renewed: true}
    answer: "Yes: the 4 s start again"
    because: A classic queue counts a declaration as a use, as it does a consumer or a basic.get.
  - targets: [rabbitmq-quorum]
    facts: {alive_before: true, expired: true, renewed: false}
    answer: "No: it goes at its next check, on the old lease"
    because: A declaration does not go through a quorum queue's log, where its last use is kept.
  - targets: [rabbitmq-stream]
    status: refused
    code: "406"
    answer: A stream cannot expire
    because: A stream does not take x-expires.
  - targets: [kafka]
    status: unsupported
beliefs:
  - says: Declaring a classic queue again renews its lease.
    targets: [rabbitmq-classic]
    holds_if: renewed
  - says: Declaring a quorum queue again does not renew its lease.
    targets: [rabbitmq-quorum]
    holds_if: "!renewed"
