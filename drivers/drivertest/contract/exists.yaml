format: 1
id: exists
title: A queue that keeps messages exists once it is declared
targets: [keeps]
steps:
  - queue: {name: work, topics: [jobs.new]}
observe:
  there: exists("work")
expect:
  - facts: {there: true}
