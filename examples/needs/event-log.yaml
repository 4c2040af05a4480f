format: 1
title: A broker for an event log with replay
context: >
  Services publish what has happened, and others build their own views from it. A new view starts from the
  first event, and a faulty one is rebuilt from the time that the fault began.
needs:
  - name: A new reader can replay the log from its start, in order
    level: must
    scenario: stream-replay
    that: first_replay == 1..5

  - name: A reader can start from a point in time
    level: must
    scenario: stream-offsets
    that: from_time == 4..6

  - name: A reader that works in order and dies misses no event
    level: must
    scenario: worker-crash
    that: lost == 0

  - name: No confirmed event is lost when a broker node is killed
    level: must
    scenario: leader-kill
    that: lost == 0 && unfinished == 0 && confirmed_after

  - name: A reader that finishes events out of order and dies misses none
    level: should
    scenario: stream-resume
    that: missed == []

  - name: The log can be split by key as it grows
    level: should
    scenario: sharding
    that: each_once && even

  - name: In a split log, the events of one key stay in order
    level: should
    scenario: shard-key-order
    that: busy_workers == 1 && in_order

  - name: That order holds when we run more readers than there are shards
    level: should
    any_of:
      - {scenario: shard-key-order-spare-workers, that: "in_hand == [1]"}
      - {scenario: shard-key-order-single-active, that: "in_hand == [1]"}
