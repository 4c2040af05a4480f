format: 1
id: duplicate-publish-named-producer
title: A named producer sends the same number twice
question: A stream producer with a name sends publishing id 7 again. Does the worker get it twice?
tags: [duplicates, streams]
targets: [rabbitmq-stream]
fixes: duplicate-publish
sources:
  - https://github.com/rabbitmq/osiris/blob/v1.10.3/src/osiris_writer.erl
steps:
  - queue: {name: packers, topics: [orders.created]}
  - consumer: {name: packer, queue: packers}
  - publish: {topic: orders.created, native: &seven {rabbitmq-stream: {producer: shop, publishing_id: 7}}}
  - publish: {topic: orders.created, native: *seven, as: retry}
  - publish: {topic: orders.created, native: {rabbitmq-stream: {producer: shop, publishing_id: 8}}}
observe:
  delivered: received("packer")
  retry_accepted: step("retry").ok
harm_if: 2 in delivered
answer: "The worker got {delivered}"
expect:
  - facts: {delivered: [1, 3], retry_accepted: true}
    answer: No; the retry is confirmed and dropped
    because: A stream keeps each named producer's highest publishing id, and drops any that is not above it.
