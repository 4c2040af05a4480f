format: 1
id: power-cut-one-of-three
title: The leader of three loses power
question: >-
  A queue with three replicas confirms 100 orders, and then its leader's machine loses power.
  How many are there?
tags: [fault, cluster, power]
targets: [replicated]
nodes: 3
timeout: 8m
steps:
  - queue: {name: orders, topics: [orders.created], replicas: 3, node: 1}
  # A replica may still be setting itself up when the declare returns.
  - wait: 3s
  - write_back
  - publish: {topic: orders.created, count: 100, as: before}
  - record: {confirmed: 'len(sent("confirmed", "before"))'}
  - power_cut: {leader_of: orders}
  - restart
  - publish: {topic: orders.created, count: 10000, rate: 10, background: true, as: after}
  - await: {until: 'len(sent("confirmed", "after")) > 0', within: 90s}
  - record: {confirmed_after: 'len(sent("confirmed", "after")) > 0'}
  - stop: after
observe:
  kept: 'count(fates("orders").stored, # <= 100)'
  lost: fate("orders").lost
answer: "{kept} of {confirmed} confirmed orders are there"
expect:
  - facts: {confirmed: 100, confirmed_after: true, kept: 100, lost: 0}
    answer: All 100 are there
    because: A confirm waits for a second replica, whose machine kept its power. One that has every order takes over.
beliefs:
  - says: With three replicas, a confirmed message outlives the loss of its leader's power.
    holds_if: lost == 0
