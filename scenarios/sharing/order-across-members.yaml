format: 1
id: order-across-members
title: Order across members
question: Two workers share 40 orders, and one is late. Are the orders finished in the order they were sent?
tags: [sharing, order, trap]
targets: [competing]
steps:
  - queue: {name: packers, topics: [orders.created]}
  - consumer: {name: late, queue: packers, on_message: block}
  - consumer: {name: prompt, queue: packers}
  - consumer: {name: alone, topics: [orders.created]}
  - publish: {topic: orders.created, count: 40, confirm: batch}
  - settle
  - stop: late
observe:
  group_in_order: increasing(acked("packers"))
  each_member_in_order: increasing(acked("late")) && increasing(acked("prompt"))
  lone_subscriber_in_order: acked("alone") == 1..40
harm_if: not group_in_order
answer: "In order: the group {group_in_order}, each member {each_member_in_order}"
expect:
  - facts: {group_in_order: false, each_member_in_order: true, lone_subscriber_in_order: true}
    answer: Each member keeps order; the group does not
    because: The broker sends in order, but does not wait for one member before it sends to the next.
  - targets: [competing+!nats+!rabbitmq]
    varies: [group_in_order]
    answer: Each member keeps order; the group does only by chance
    because: >-
      Any member may get any message, whatever the others have yet to finish. Here the orders come in one batch, so one worker
      often takes all 40.
beliefs:
  - says: Order is kept only with a single subscriber.
    holds_if: lone_subscriber_in_order && !group_in_order
