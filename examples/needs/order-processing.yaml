format: 1
title: A broker for order processing
context: >
  An order is paid for before it is queued, and a pool of workers packs it. Losing one costs a customer;
  one that can never be packed must not hold up the rest.
needs:
  - name: Workers share the orders, and each is packed once
    level: must
    scenario: queue-group-split
    that: each_once

  - name: No order is lost when a worker dies
    level: must
    scenario: worker-crash
    that: lost == 0

  - name: An order that keeps failing is set aside
    level: must
    scenario: delivery-limit
    that: dead_letters == [1]

  - name: The broker sets it aside with no code of ours
    level: should
    emulated: false
    scenario: delivery-limit
    that: dead_letters == [1]

  - name: Orders that expire unread are kept for review
    level: should
    scenario: dead-letter-ttl
    that: dead_letters == [1, 2, 3]
