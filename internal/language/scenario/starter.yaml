# Check this file with "brokerlab validate FILE", and run it with "brokerlab compare FILE".
# "brokerlab list" shows the catalogue, and "brokerlab show ID" prints a scenario to borrow from.
format: 1
id: "STARTER"
title: Messages sent before any worker is there
question: Three orders are published before the worker starts, and two after. Which does it get?

# Steps run in order, on every target. Messages are numbered from 1, in publish order.
steps:
  - queue: {name: packers, topics: [orders.created]}
  - publish: {topic: orders.created, count: 3}
  - consumer: {name: worker, queue: packers}
  - publish: {topic: orders.created, count: 2}

# Facts are taken once the broker has nothing more to give.
observe:
  got: received("worker")
  missed: 5 - len(got)

# What each cell of the report says. A name in braces stands for that fact.
answer: "Gets {got}, and misses {missed}"

# Run it first, then write down what you saw and why. A later run that differs exits with 1.
# expect:
#   - facts: {got: [1, 2, 3, 4, 5]}
#     because: The queue keeps messages until a worker takes them.
#     targets: [NAME]   # of a target, or of a broker for all of its targets

# A belief is put to the test on each target. One that turns out false fails nothing.
beliefs:
  - says: A queue keeps messages until a worker comes.
    holds_if: missed == 0
