format: 1
id: typo-group-name
title: A member misspells its group
question: One worker spells the group "packer", and another "Packers", where the rest have "packers". What happens?
tags: [core, sharing, trap]
steps:
  # Each worker declares the queue that it reads, as applications usually do.
  - queue: {name: packers, topics: [orders.created]}
  - consumer: {name: right, queue: packers}
  - queue: {name: packer, topics: [orders.created], as: typo}
  - consumer: {name: misspelt, queue: packer}
  - queue: {name: Packers, topics: [orders.created]}
  - consumer: {name: capitalised, queue: Packers}
  - publish: {topic: orders.created, count: 10}
observe:
  accepted: step("typo").ok
  right: len(acked("right"))
  misspelt: len(acked("misspelt"))
  capitalised: len(acked("capitalised"))
harm_if: accepted
answer: "Of 10 orders, the group did {right}, the misspelt one {misspelt} and the capitalised one {capitalised}"
expect:
  - facts: {accepted: true, right: 10, misspelt: 10, capitalised: 10}
    answer: No error; each spelling does all the work again
    because: A name that is not known yet makes a new group, which gets its own copy of every message.
beliefs:
  - says: A misspelt group name raises no error; a second group appears, and the work is done twice.
    targets: [nats-core]
    holds_if: accepted && right == 10 && misspelt == 10
  - says: Group names must match byte for byte, case included.
    targets: [nats-core]
    holds_if: capitalised == 10
