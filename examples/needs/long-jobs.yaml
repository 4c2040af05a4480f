format: 1
title: A broker for long jobs with retries
context: >
  Workers render reports, which take from seconds to many minutes. Making one twice wastes a machine for that
  long. A job often fails because a service that it calls is down, and then succeeds a little later.
needs:
  - name: Workers share the jobs
    level: must
    scenario: workers-at-once
    that: at_once == 3

  - name: Each job goes to one worker
    level: must
    scenario: queue-group-split
    that: each_once

  - name: A job is not given to a second worker while the first is still at it
    level: must
    scenario: long-job-keep-alive
    that: times_done == 1
    # Where a worker cannot say that it is still working, we will set the timeout above our longest job.
    unsupported: fits

  - name: The jobs of a worker that dies go to another
    level: must
    scenario: worker-crash
    that: lost == 0

  - name: A busy worker holds only its own job, and the rest go to a free one
    level: must
    scenario: slow-member-prefetch
    that: waiting == 1

  - name: A failed job is tried again after a growing delay
    level: must
    scenario: retry-backoff
    that: delivered == 3 && never_early && done == 1

  - name: Delayed retries take no code of ours
    level: should
    emulated: false
    scenario: retry-backoff
    that: delivered == 3 && never_early && done == 1

  - name: The broker counts delayed retries, so that its limit can end them
    level: should
    scenario: retry-backoff
    that: broker_counts == [1, 2, 3]

  - name: A job that is given back again and again is set aside
    level: should
    scenario: delivery-limit
    that: dead_letters == [1]
