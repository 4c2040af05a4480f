format: 1
id: last-read
title: The last read finds what the broker's counter says that it keeps
tags: [required]
steps:
  - queue: {name: work, topics: [jobs.new]}
  - publish: {topic: jobs.new, count: 300, confirm: batch}
observe:
  counter_agrees: (stored("work") ?? 0) == fate("work").stored
  confirmed_are_kept: fate("work").stored == len(sent("confirmed"))
expect:
  - facts: {counter_agrees: true, confirmed_are_kept: true}
