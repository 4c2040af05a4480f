format: 1
title: A broker for telemetry
context: >
  Devices send readings all day to dashboards, alerting and an archive. A lost reading is soon replaced by
  the next, but each of these readers needs the whole feed, and the archive should have no gaps.
needs:
  - name: Each connected service gets its own copy of the readings
    level: must
    scenario: fan-out
    that: first == 1..5 && second == 1..5

  - name: A service can pick its devices by pattern
    level: must
    scenario: wildcards
    that: star_in_middle == ["time.eu.east", "time.us.east"]

  - name: A service that falls behind loses nothing
    level: should
    scenario: slow-consumer
    that: lost == 0

  - name: Readings wait for a service that is not connected yet
    level: should
    scenario: late-subscriber-queue
    that: got == 1..3

  - name: A new dashboard can fill itself from past readings
    level: should
    scenario: stream-replay
    that: first_replay == 1..5

  - name: The replicas of one service share its readings, from one queue or by shards
    level: should
    any_of:
      - {scenario: workers-at-once, that: at_once == 3}
      - {scenario: sharding, that: each_once && even}
