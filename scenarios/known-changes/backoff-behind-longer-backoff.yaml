format: 1
id: backoff-behind-longer-backoff
title: A short backoff waits for a long one
question: >-
  A queue's backoff is 200 ms and then 3 s. One order is in its long wait when a second is delivered and not acked.
  Does the second come again after 200 ms?
tags: [known-change, jobs]
targets: [nats-jetstream]
sources:
  - https://github.com/nats-io/nats-server/issues/6085
  - https://github.com/nats-io/nats-server/pull/6104
steps:
  - queue: {name: orders, topics: [orders.created], backoff: [200ms, 3s], delivery_limit: 4}
  - consumer: {name: worker, queue: orders, on_message: {if: n == 1 || attempt == 1, do: hold}}
  - publish: {topic: orders.created}
  - await: {until: len(received("worker")) == 2, within: 15s}
  - record: {first_came_again: len(received("worker")) >= 2}
  # The server looks once more after the short delay, and only then sets its timer to the long one.
  - wait: 400ms
  - publish: {topic: orders.created}
  - await: 2 in acked("worker")
observe:
  on_time: let second = filter(deliveries("worker"), .n == 2); second[1].at - second[0].at < 1500
answer: "It comes on time: {on_time}"
expect:
  - facts: {first_came_again: true}
  - versions: "<2.10.23"
    facts: {on_time: false}
    answer: No; it waits until the first order is due
    because: A consumer has one timer for all that awaits an ack, and a new delivery leaves a running timer as it is.
  - versions: ">=2.10.23"
    facts: {on_time: true}
    answer: It comes on time
    because: A delivery that is due sooner than the timer brings the timer forward.
