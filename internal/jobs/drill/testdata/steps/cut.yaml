format: 1
id: cut
targets: [nats, rabbitmq-classic, rabbitmq-quorum]
steps:
  - queue: {name: jobs, topics: [jobs], ack_timeout: 500ms, only: [nats]}
  - queue: {name: jobs, topics: [jobs], only: [rabbitmq]}
  - consumer: {name: own, queue: jobs, on_message: [hold, ack]}
  - publish: {topic: jobs}
  - await: len(received("own")) == 1
  - cut: own
  - settle
  - publish: {topic: jobs}
observe:
  got: received("own")
  disconnects: len(disconnects("own"))
expect:
  - {targets: [nats-core], facts: {got: [1, 2], disconnects: 1}}
  - {targets: [nats-jetstream, rabbitmq], facts: {got: [1, 1, 2], disconnects: 1}}
