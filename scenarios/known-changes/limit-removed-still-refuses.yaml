format: 1
id: limit-removed-still-refuses
title: A publisher is refused after the limit has gone
question: >-
  A policy limits a queue to two orders, and a publisher runs into it. The policy is deleted, and the publisher sends
  two more on the same channel. Are they taken?
tags: [known-change, limits, live-changes]
targets: [rabbitmq-classic, rabbitmq-quorum]
sources:
  - https://github.com/rabbitmq/rabbitmq-server/issues/12206
  - https://github.com/rabbitmq/rabbitmq-server/pull/12310
steps:
  - queue: {name: orders, topics: [orders.created]}
  - api:
      method: PUT
      path: /api/policies/{vhost}/limit
      body: {pattern: ^orders$, apply-to: queues, definition: {max-length: 2, overflow: reject-publish}}
  - publish: {topic: orders.created, count: 5, as: limited}
  - api: {method: DELETE, path: "/api/policies/{vhost}/limit"}
  - settle
  - publish: {topic: orders.created, count: 2, as: unlimited}
observe:
  was_full: 5 in sent("refused", "limited")
  still_refused: sent("refused", "unlimited")
answer: "{still_refused} are refused with no limit in force"
expect:
  - facts: {was_full: true}
  - targets: [rabbitmq-classic]
    facts: {still_refused: []}
    answer: They are taken
    because: A classic queue judges each message by the limit that is in force when it comes.
  - targets: [rabbitmq-quorum]
    versions: "<=3.13.7"
    facts: {still_refused: [6, 7]}
    answer: No; the channel goes on refusing
    because: >-
      A full quorum queue tells the channel to refuse until further notice. With no limit left it skips the check that
      would send that notice.
  - targets: [rabbitmq-quorum]
    versions: ">=4.0"
    facts: {still_refused: []}
    answer: They are taken
    because: A quorum queue that loses its limit tells its publishers' channels to go on.
beliefs:
  - says: Deleting a length limit lets publishers through again.
    holds_if: still_refused == []
