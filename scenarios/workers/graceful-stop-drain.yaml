format: 1
id: graceful-stop-drain
title: Draining a full buffer
question: A worker has one order in hand and four in its buffer. It drains, and then exits. What becomes of them?
tags: [shutdown]
fixes: graceful-stop
steps:
  # A share group needs no timeout to free what a worker leaves, so its locks keep their default.
  - queue: {name: packers, topics: [orders.created], ack_timeout: 1s, native: {kafka-share: {group: {share.record.lock.duration.ms: 30000}}}}
  - consumer: {name: leaver, queue: packers, prefetch: 5, on_message: block}
  - publish: {topic: orders.created, count: 5, confirm: batch}
  - settle
  - stop: {name: leaver, how: drain}
  - consumer: {name: successor, queue: packers}
observe:
  finished: acked("leaver")
  passed_on: sort(uniq(acked("successor")))
  lost: fate("packers").lost
harm_if: lost > 0
answer: "It finished {finished} and passed on {passed_on}; {lost} were lost"
expect:
  - facts: {finished: [1, 2, 3, 4, 5], passed_on: [], lost: 0}
    answer: It finishes all 5, and none is repeated
    because: Draining stops new deliveries first, and handles what the client already has before it closes.
