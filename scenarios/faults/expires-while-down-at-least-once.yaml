format: 1
id: expires-while-down-at-least-once
title: A delay runs out while the broker is down, with at-least-once dead-lettering
question: >-
  Six delay queues with at-least-once dead-lettering each hold a confirmed job for five seconds. The broker is killed, and
  is back after the jobs have fallen due. Do they reach their work queues?
tags: [fault]
fixes: expires-while-down
targets: [rabbitmq-quorum]
sources:
  - https://github.com/rabbitmq/rabbitmq-server/blob/v4.2.5/deps/rabbit/src/rabbit_fifo_dlx_worker.erl
timeout: 8m
steps:
  - queue: {name: due-1}
  - queue: {name: due-2}
  - queue: {name: due-3}
  - queue: {name: due-4}
  - queue: {name: due-5}
  - queue: {name: due-6}
  - queue:
      name: delay-1
      topics: [later.1]
      dead_letter: due-1
      <<: &held
        ttl: 5s
        overflow: reject # without it the strategy is not used
        native: {rabbitmq: {arguments: {x-dead-letter-strategy: at-least-once}}}
  - queue: {name: delay-2, topics: [later.2], dead_letter: due-2, <<: *held}
  - queue: {name: delay-3, topics: [later.3], dead_letter: due-3, <<: *held}
  - queue: {name: delay-4, topics: [later.4], dead_letter: due-4, <<: *held}
  - queue: {name: delay-5, topics: [later.5], dead_letter: due-5, <<: *held}
  - queue: {name: delay-6, topics: [later.6], dead_letter: due-6, <<: *held}
  # A quorum queue that is killed within a second or two of its declare may never start again.
  - wait: 3s
  - publish: {topic: later.1}
  - publish: {topic: later.2}
  - publish: {topic: later.3}
  - publish: {topic: later.4}
  - publish: {topic: later.5}
  - publish: {topic: later.6}
  - kill
  - wait: 5s
  - restart
  # A dead letter that gets no confirm is sent again after three minutes.
  - await:
      until: min(stored("due-1"), stored("due-2"), stored("due-3"), stored("due-4"), stored("due-5"), stored("due-6")) > 0
      within: 4m
      as: arrival
observe:
  confirmed: len(sent("confirmed"))
  all_arrive: step("arrival").ok
  lost: fate().lost
measure:
  waited_s: round(step("arrival").took / 1000)
figures:
  - {name: waited_s, says: "The last job came, after the broker was back", unit: s, main: true}
harm_if: lost > 0
answer: "{lost} of {confirmed} jobs are lost"
expect:
  - facts: {confirmed: 6, all_arrive: true, lost: 0}
    answer: All six arrive
    because: The delay queue keeps a dead letter until its work queue confirms it, and sends it again until then.
beliefs:
  - says: With at-least-once dead-lettering, a job that falls due while the broker is down is not lost.
    holds_if: lost == 0
