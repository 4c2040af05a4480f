# Written by brokerlab drill. To run it again: brokerlab compare FILE --app 'worker=COMMAND'
format: 1
id: drill-kill
title: It is killed
question: "The worker gets SIGKILL in mid-work, three times, and is started again. Is nothing lost?"
tags: [drill]
targets: [nats-jetstream]
timeout: 6m0s
steps:
  - queue: {name: "jobs", topics: ["jobs"], ack_timeout: 2s}
  - app: {name: worker, queue: "jobs", patience: 30s, as: start}
  - publish: {topic: "jobs", body: "{\"n\": {n}}", count: 10, confirm: batch, background: true}
  - await: {until: 'any(finished("worker"), # > 0)', within: 30s, as: busy}
  - measure: {in_hand_0: 'len(without(received("worker"), finished("worker")))'}
  - crash: worker
  - publish: {topic: "jobs", body: "{\"n\": {n}}", count: 10, confirm: batch, background: true}
  - await: {until: 'not step("busy").ok || any(finished("worker"), # > 10)', within: 30s, as: busy-again}
  - measure: {in_hand_1: 'len(without(received("worker"), finished("worker")))'}
  - crash: worker
  - publish: {topic: "jobs", body: "{\"n\": {n}}", count: 10, confirm: batch, background: true}
  - await: {until: 'not step("busy").ok || not step("busy-again").ok || any(finished("worker"), # > 20)', within: 30s, as: busy-once-more}
  - measure: {in_hand_2: 'len(without(received("worker"), finished("worker")))'}
  - crash: worker
  - publish: {topic: "jobs", body: "{\"n\": {n}}", count: 5, confirm: batch, as: after}
  - await:
      until: not step("busy").ok || not step("busy-again").ok || not step("busy-once-more").ok || len(without(sent("confirmed", "after"), finished("worker"))) + len(without(sent(), concat(acked("worker"), rejected("worker")))) == 0
      within: 30s
  - record:
      resumed: step("busy").ok && len(sent("confirmed", "after")) > 0 && len(without(sent("confirmed", "after"), finished("worker"))) == 0
  - measure:
      unfinished: without(sent("confirmed"), finished("worker"))
      attached: attached("worker")
      recover_ms: outage("worker")
  - crash: {name: worker, restart: false}
observe:
  nothing_lost: >-
    len(concat(fates("jobs").lost, fates("jobs").discarded,
    without(rejected("worker"), concat(finished("worker"), fates("jobs").dead_lettered)))) == 0
expect:
  - facts: {resumed: true, nothing_lost: true}
measure:
  finished_twice: 'count(values(counts(finished("worker"))), # > 1)'
  restarts: restarts("worker")
  most_unacked: mostUnacked("worker")
  lost: >-
    sort(uniq(concat(fates("jobs").lost, fates("jobs").discarded,
    without(rejected("worker"), concat(finished("worker"), fates("jobs").dead_lettered)))))
  says: >-
    let unworked = filter(lost, # in acked("worker"));
    let dropped = filter(lost, # in rejected("worker"));
    let heartbeat = step("start").reply.heartbeat;
    len(finished("worker")) == 0 ? "It finished none of its messages within 30s, before any fault; it may not be able to read them, so try --body."
    : !step("busy").ok ? "It did not finish and ack its first messages within 30s, before any fault; see the drill steady."
    : len(unworked) > 0 ? "It acked " + string(len(unworked)) + (len(unworked) == 1 ? " message (" : " messages (") + join(map(take(unworked, 12), string(#)), ", ") + (len(unworked) > 12 ? ", …)" : ")") + " that it never finished; it acks before the work."
    : len(dropped) > 0 ? "It rejected " + string(len(dropped)) + (len(dropped) == 1 ? " message (" : " messages (") + join(map(take(dropped, 12), string(#)), ", ") + (len(dropped) > 12 ? ", …)" : ")") + " that it never finished, and no dead-letter queue took them; it must give back what it cannot finish."
    : !nothing_lost ? "The broker confirmed " + string(len(lost)) + (len(lost) == 1 ? " message (" : " messages (") + join(map(take(lost, 12), string(#)), ", ") + (len(lost) > 12 ? ", …)" : ")") + " that it neither had finished nor kept; the queue may not be durable, or a limit dropped them."
    : len(sent("confirmed", "after")) == 0 ? "The broker took no message after the fault; the queue may not have outlived it."
    : !resumed && attached == 0 && restarts > 4 ? "It did not take up work again within 30s, and never finished " + string(len(unfinished)) + (len(unfinished) == 1 ? " message (" : " messages (") + join(map(take(unfinished, 12), string(#)), ", ") + (len(unfinished) > 12 ? ", …)" : ")") + "; it exits each time that it is started again."
    : !resumed && attached > 0 ? "It came back, but did not finish " + string(len(unfinished)) + (len(unfinished) == 1 ? " message (" : " messages (") + join(map(take(unfinished, 12), string(#)), ", ") + (len(unfinished) > 12 ? ", …)" : ")") + " within 30s; it gets stuck, or it or the broker needs more --patience."
    : !resumed ? "It did not take up work again within 30s, and never finished " + string(len(unfinished)) + (len(unfinished) == 1 ? " message (" : " messages (") + join(map(take(unfinished, 12), string(#)), ", ") + (len(unfinished) > 12 ? ", …)" : ")") + "; it does not work as it did after it is started again" + "."
    : "It took up work again, and nothing was lost."
      + (len(unfinished) > 0 ? " The broker still kept " + string(len(unfinished)) + (len(unfinished) == 1 ? " message (" : " messages (") + join(map(take(unfinished, 12), string(#)), ", ") + (len(unfinished) > 12 ? ", …)" : ")") + " for it." : "")
figures:
  - {name: recover_ms, says: Time to recover, unit: ms, main: true}
  - {name: finished_twice, says: Messages finished twice, main: true}
  - {name: restarts, says: Restarts}
  - {name: most_unacked, says: The most that it held unacked}
answer: "{says}"
