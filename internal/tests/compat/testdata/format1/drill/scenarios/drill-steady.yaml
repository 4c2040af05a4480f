# Written by brokerlab drill. To run it again: brokerlab compare FILE --app 'worker=COMMAND'
format: 1
id: drill-steady
title: Nothing goes wrong
question: "Is every message finished once?"
tags: [drill]
targets: [nats-jetstream]
timeout: 6m0s
steps:
  - queue: {name: "jobs", topics: ["jobs"]}
  - app: {name: worker, queue: "jobs", patience: 30s, as: start}
  - publish: {topic: "jobs", body: "{\"n\": {n}}", count: 20, confirm: batch}
  - await:
      until: len(without(sent(), finished("worker"))) + len(without(sent(), concat(acked("worker"), rejected("worker")))) == 0 || len(uniq(rejected("worker"))) == 20
      within: 30s
  - record:
      all_finished: len(without(sent(), finished("worker"))) == 0
      all_acked: len(without(sent(), acked("worker"))) == 0
  - measure:
      unfinished: without(sent(), finished("worker"))
      unacked: without(sent(), acked("worker"))
  - crash: {name: worker, restart: false}
observe:
  none_twice: len(finished("worker")) == len(uniq(finished("worker")))
expect:
  - facts: {all_finished: true, all_acked: true, none_twice: true}
measure:
  finished_twice: 'count(values(counts(finished("worker"))), # > 1)'
  restarts: restarts("worker")
  most_unacked: mostUnacked("worker")
  says: >-
    let unworked = without(unfinished, unacked);
    let twice = filter(sent(), let n = #; count(finished("worker"), # == n) > 1);
    len(received("worker")) == 0 ? "It got no message within 30s; the topic may not lead to its queue."
    : len(unfinished) == 20 && len(unworked) == 0 ? "It finished none of its messages within 30s, before any fault; it may not be able to read them, so try --body."
    : len(unworked) > 0 ? "It acked " + string(len(unworked)) + (len(unworked) == 1 ? " message (" : " messages (") + join(map(take(unworked, 12), string(#)), ", ") + (len(unworked) > 12 ? ", …)" : ")") + " that it did not finish within 30s; it acks before the work, or whether or not the work succeeds."
    : !all_finished ? "It did not finish " + string(len(unfinished)) + (len(unfinished) == 1 ? " message (" : " messages (") + join(map(take(unfinished, 12), string(#)), ", ") + (len(unfinished) > 12 ? ", …)" : ")") + " within 30s; it gets stuck, or needs more --patience."
    : !all_acked ? "It finished " + string(len(unacked)) + (len(unacked) == 1 ? " message (" : " messages (") + join(map(take(unacked, 12), string(#)), ", ") + (len(unacked) > 12 ? ", …)" : ")") + " that it never acked; the broker will give them again."
    : !none_twice ? "It finished " + string(len(twice)) + (len(twice) == 1 ? " message (" : " messages (") + join(map(take(twice, 12), string(#)), ", ") + (len(twice) > 12 ? ", …)" : ")") + " more than once; " + (len(received("worker")) > 20
      ? "it holds more than it can finish before the broker gives them again, or gives them back after the work."
      : "each came once, so --done probably matches more than one line for each.")
    : "Every message was finished once."
figures:
  - {name: finished_twice, says: Messages finished twice, main: true}
  - {name: restarts, says: Restarts}
  - {name: most_unacked, says: The most that it held unacked}
answer: "{says}"
