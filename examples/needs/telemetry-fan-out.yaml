format: 1
title: A broker for telemetry
context: >
  Devices send readings all day to dashboards, alerting and an archive. A lost reading is soon replaced by
  the next, but each of these readers needs the whole feed.
needs:
  - name: Each service gets every reading under a name of its own
    level: must
    scenario: typo-group-name
    that: right == 10 && misspelt == 10

  - name: The replicas of one service share its readings
    level: should
    any_of:
      - {scenario: queue-group-split, that: each_once}
      - {scenario: sharding, that: each_once && even}
