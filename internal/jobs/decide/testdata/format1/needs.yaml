format: 1
title: A broker for orders
context: Orders are paid for before they are queued.
needs:
  - name: No order is lost
    level: must
    scenario: crash
    that: lost == 0 && len(rescued) == 3
    emulated: false
  - name: A bad order is set aside
    level: should
    any_of:
      - {scenario: poison, that: dead == 1}
      - {scenario: reject, that: dead == 1, emulated: false}
