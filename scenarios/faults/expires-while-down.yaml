format: 1
id: expires-while-down
title: A delay runs out while the broker is down
question: >-
  Six delay queues each hold a confirmed job for five seconds, and then dead-letter it to a work queue of their own. The
  broker is killed, and is back after the jobs have fallen due. Do they reach their work queues?
tags: [fault]
targets: [rabbitmq-classic, rabbitmq-quorum]
sources:
  - https://github.com/rabbitmq/rabbitmq-server/blob/v4.2.5/deps/rabbit/src/rabbit_vhost.erl
  - https://github.com/rabbitmq/rabbitmq-server/blob/v4.2.5/deps/rabbit/src/rabbit_fifo.erl
  - https://github.com/rabbitmq/rabbitmq-server/blob/v4.2.5/deps/rabbit/src/rabbit_dead_letter.erl
timeout: 5m
steps:
  # The order in which queues start again is chance, so one pair alone would often show no loss.
  - queue: {name: due-1}
  - queue: {name: due-2}
  - queue: {name: due-3}
  - queue: {name: due-4}
  - queue: {name: due-5}
  - queue: {name: due-6}
  - queue: {name: delay-1, topics: [later.1], dead_letter: due-1, ttl: 5s}
  - queue: {name: delay-2, topics: [later.2], dead_letter: due-2, ttl: 5s}
  - queue: {name: delay-3, topics: [later.3], dead_letter: due-3, ttl: 5s}
  - queue: {name: delay-4, topics: [later.4], dead_letter: due-4, ttl: 5s}
  - queue: {name: delay-5, topics: [later.5], dead_letter: due-5, ttl: 5s}
  - queue: {name: delay-6, topics: [later.6], dead_letter: due-6, ttl: 5s}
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
  - await:
      until: stored("delay-1") + stored("delay-2") + stored("delay-3") + stored("delay-4") + stored("delay-5") + stored("delay-6") == 0
      within: 30s
      as: expiry
  - await:
      until: stored("due-1") + stored("due-2") + stored("due-3") + stored("due-4") + stored("due-5") + stored("due-6") == 6
      within: 10s
      as: arrival
observe:
  confirmed: len(sent("confirmed"))
  all_expired: step("expiry").ok
  # How many a quorum queue loses is chance, so there it is only a figure.
  lost: 'target == "rabbitmq-quorum" ? null : fate().lost'
  all_arrive: 'target == "rabbitmq-quorum" ? null : step("arrival").ok'
measure:
  jobs_lost: fate().lost
figures:
  - {name: jobs_lost, says: "Jobs lost in this run, of 6", main: true}
harm_if: lost > 0
answer: "{jobs_lost} of {confirmed} jobs are lost"
expect:
  - facts: {confirmed: 6, all_expired: true}
  - targets: [rabbitmq-classic]
    facts: {all_arrive: true, lost: 0}
    answer: All six arrive
    because: A classic queue expires nothing until the node has recovered every queue and binding of its vhost.
  - targets: [rabbitmq-quorum]
    answer: "Any of them can be lost; in this run, {jobs_lost} of 6"
    because: >-
      A quorum queue expires what is overdue as soon as it has a leader, while the node is still starting the other queues.
      By default it sends a dead letter once and asks for no confirm, so one whose work queue has not started is gone.
      At-least-once dead-lettering mends it: see expires-while-down-at-least-once.
