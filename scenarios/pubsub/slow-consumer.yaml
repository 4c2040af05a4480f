format: 1
id: slow-consumer
title: A subscriber stops reading
question: A worker with room for ten stops reading while 100 orders arrive, and later catches up. Are any lost?
tags: [pubsub, failure]
targets: [keeps, nats-core] # one that keeps nothing must be given room for ten in its own terms
sources:
  - https://github.com/nats-io/nats.go/blob/v1.56.0/nats.go
  - https://github.com/nats-io/nats-server/blob/v2.15.3/server/client.go
steps:
  - queue: {name: packers, topics: [orders.created]}
  - consumer:
      name: sleeper
      queue: packers
      prefetch: 10
      on_message: [block, ack]
      native: {nats-core: {pending_msgs: 10}}
  - publish: {topic: orders.created, count: 100, confirm: batch, as: send}
  - settle
  - stop: sleeper
  - consumer: {name: awake, queue: packers}
observe:
  done: fate("packers").done
  lost: fate("packers").lost
  publisher_noticed: "!step('send').ok"
answer: "{lost} of 100 are lost"
expect:
  - targets: [nats-core]
    facts: {done: 10, lost: 90, publisher_noticed: false}
    answer: All that overflow its buffer are lost
    because: >-
      The client goes on reading its socket, so the server sees no backlog. The client drops what its pending buffer
      cannot hold.
  - targets: [nats-jetstream, rabbitmq]
    facts: {done: 100, lost: 0, publisher_noticed: false}
    answer: None; they wait at the broker
    because: The broker keeps each message until it is finished, and sends only what the client has asked for.
  - targets: [kafka]
    facts: {done: 100, lost: 0, publisher_noticed: false}
    answer: None; they wait in the log
    because: A consumer fetches at its own pace, and only retention removes a record.
