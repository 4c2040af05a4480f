format: 1
id: queue-properties
title: Transient, exclusive and auto-delete queues
question: Can a queue of this type be declared non-durable, exclusive or auto-delete?
tags: [queue-types]
steps:
  - queue: {name: transient, topics: [a], durable: false, may_fail: true, as: non-durable}
  - queue: {name: private, topics: [b], exclusive: true, may_fail: true, as: exclusive}
  - queue: {name: temporary, topics: [c], auto_delete: true, may_fail: true, as: auto-delete}
observe:
  non_durable: step("non-durable").ok
  exclusive: step("exclusive").ok
  auto_delete: step("auto-delete").ok
  codes: '[step("non-durable").code, step("exclusive").code, step("auto-delete").code]'
answer: "Non-durable: {non_durable}; exclusive: {exclusive}; auto-delete: {auto_delete}"
expect:
  - targets: [nats]
    status: unsupported
  - targets: [rabbitmq-classic]
    versions: "<4.3"
    facts: {non_durable: true, exclusive: true, auto_delete: true}
    answer: All three are accepted
    because: A classic queue lives on one node, and may be as short-lived as a connection.
  - targets: [rabbitmq-quorum, rabbitmq-stream]
    versions: "<4.3"
    facts: {non_durable: false, exclusive: false, auto_delete: false, codes: ["406", "406", "406"]}
    answer: All three are refused
    because: The replicated types are always on disk, and belong to no connection or consumer.
  - targets: [rabbitmq-classic]
    versions: ">=4.3"
    facts: {non_durable: false, exclusive: true, auto_delete: true, codes: ["541", "", ""]}
    answer: Exclusive and auto-delete are accepted; non-durable is refused
    because: From 4.3 the deprecated feature transient_nonexcl_queues is denied by default, so only an exclusive queue may be transient.
  - targets: [rabbitmq-quorum, rabbitmq-stream]
    versions: ">=4.3"
    facts: {non_durable: false, exclusive: false, auto_delete: false, codes: ["541", "406", "406"]}
    answer: All three are refused
    because: >-
      The replicated types are always on disk, and belong to no connection or consumer. From 4.3 a transient queue is
      refused before its type is looked at, with a code that closes the connection.
  - targets: [kafka]
    status: unsupported
beliefs:
  - says: Quorum queues and streams must be durable.
    targets: [rabbitmq-quorum, rabbitmq-stream]
    holds_if: "!non_durable"
  - says: Quorum queues and streams cannot be exclusive.
    targets: [rabbitmq-quorum, rabbitmq-stream]
    holds_if: "!exclusive"
