format: 1
id: stream-retention-small-segments
title: A size cap of 10 kB, with small segments
question: 30 events of 1 kB go to a stream that is capped at 10 kB, in segments of 2 kB. Are the oldest dropped?
tags: [streams, limits]
targets: [rabbitmq-stream]
fixes: stream-retention
sources:
  - https://github.com/rabbitmq/osiris/blob/v1.10.3/src/osiris_log.erl
steps:
  - queue:
      name: events
      topics: [events.stored]
      max_bytes: 10000
      native: {rabbitmq-stream: {arguments: {x-stream-max-segment-size-bytes: 2000}}}
  - publish: {topic: events.stored, count: 30, size: 1000}
  # Segments are dropped in the background. The cap and the segment being written hold at most 12.
  - await: {until: stored("events") <= 12, within: 8s, as: trimmed}
  - consumer: {name: reader, queue: events}
observe:
  near_the_cap: step("trimmed").ok
  oldest_kept: 1 in received("reader")
  newest_kept: received("reader")[-3:] == [28, 29, 30]
measure:
  left: len(received("reader"))
figures:
  - {name: left, says: "Messages left, of 30"}
harm_if: not near_the_cap
answer: "{left} of 30 are left"
expect:
  - facts: {near_the_cap: true, oldest_kept: false, newest_kept: true}
    answer: Yes; it stays within a segment of the cap
    because: Each time a segment fills, the stream drops the oldest ones that exceed the cap.
