format: 1
id: prefetch-and-fairness
title: A slow worker of three, with a prefetch of $prefetch
question: >-
  300 orders wait. One of three workers is so slow that it has finished none by the time the other two run dry.
  With a prefetch of $prefetch, how many are stuck behind it?
tags: [sharing]
targets: [keeps+competing]
matrix: {prefetch: [1, 10, 100]}
steps:
  - queue: {name: orders, topics: [orders.created]}
  - publish: {topic: orders.created, count: 300, confirm: batch}
  - consumer: {name: slow, queue: orders, prefetch: $prefetch, on_message: hold}
  - settle
  - consumer: {name: quick, queue: orders, count: 2, prefetch: $prefetch}
observe:
  stuck: fate("orders").held
  done_by_others: len(acked("quick"))
answer: "{stuck} wait for the slow one while two workers are idle"
expect:
  - facts: {stuck: $prefetch}
    because: The broker fills each worker's prefetch, and takes nothing back from a slow one to give to an idle one.
  - {where: prefetch == 1, facts: {done_by_others: 299}}
  - {where: prefetch == 10, facts: {done_by_others: 290}}
  - {where: prefetch == 100, facts: {done_by_others: 200}}
beliefs:
  - says: While a worker is idle, no message waits for a busy one.
    holds_if: stuck <= 1
