format: 1
id: stall
targets: [nats, rabbitmq-classic, rabbitmq-quorum]
steps:
  - queue: {name: jobs, topics: [jobs]}
  - consumer: {name: own, queue: jobs}
  - publish: {topic: jobs}
  - settle
  - stall: own
  - publish: {topic: jobs, count: 2}
  - settle
  - record: {while_silent: received("own")}
  - heal
  - await: len(received("own")) == 3
  - settle
  - stop: own
observe:
  got: received("own")
  done: fate("jobs").done
  disconnects: len(disconnects("own"))
expect:
  - facts: {while_silent: [1], got: [1, 2, 3], done: 3, disconnects: 0}
