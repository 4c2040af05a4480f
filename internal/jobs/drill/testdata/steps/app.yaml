format: 1
id: app
targets: [nats-jetstream, rabbitmq-classic, rabbitmq-quorum]
steps:
  - queue: {name: jobs, topics: [jobs]}
  - app: {name: worker, queue: jobs, count: 2, done: 'done (\d+)'}
  - publish: {topic: jobs, count: 12, body: '{"n": {n}}'}
  - settle
  - record: {first: 'sort(finished("worker"))'}
  - stall: worker
  - publish: {topic: jobs, count: 2, body: '{"n": {n}}'}
  - record: {while_silent: len(received("worker"))}
  - heal
  - settle
  - stop: {name: worker, restart: false}
  - consumer: {name: spare, queue: jobs}
  - publish: {topic: jobs}
observe:
  done: fate("jobs").done
  spare: received("spare")
  restarts: restarts("worker")
expect:
  - facts: {first: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12], while_silent: 12, done: 15, spare: [15], restarts: 0}
