format: 1
id: trait-competing
title: A target that says its workers compete gives each some messages, and none to both
tags: [required]
targets: [competing]
steps:
  - queue: {name: work, topics: [jobs.new]}
  - consumer: {name: one, queue: work, prefetch: 1, on_message: hold}
  - consumer: {name: other, queue: work, prefetch: 1, on_message: hold}
  # Enough that a broker which picks a worker at random is sure to pick both.
  - publish: {topic: jobs.new, count: 60, confirm: batch}
observe:
  both_work: len(received("one")) > 0 && len(received("other")) > 0
  to_both: 'filter(received("one"), # in received("other"))'
expect:
  - facts: {both_work: true, to_both: []}
