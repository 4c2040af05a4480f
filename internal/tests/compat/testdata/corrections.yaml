# The results of releases that were wrong. This is the one file here that may change, and only by a new entry.
format: 1
changes:
  - scenario: worker-crash-auto-ack
    target: rabbitmq-stream
    old: {emulated: false}
    new: {emulated: true}
    reason: The stream protocol has no automatic ack, so the client stores the offset. The release did not label that.
  - scenario: worker-crash-auto-ack
    target: nats-jetstream
    old: {facts: {lost: 0}}
    new: {facts: {lost: 3}}
    reason: The consumer has passed the three orders, and will never deliver them again. The releases called them stored.
  - scenario: dead-letter-target-missing
    target: nats-jetstream
    old: {facts: {lost: [], still_stored: [2]}}
    new: {facts: {lost: [2], still_stored: []}}
    reason: A terminated message is never delivered again, and its dead letter went nowhere. The releases called it stored.
