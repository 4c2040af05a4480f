format: 1
changes:
  - scenario: crash
    target: log
    old: {facts: {lost: 0, rescued: [3, 4, 5]}}
    new: {facts: {lost: 3, rescued: []}}
    reason: Publishers send these again.
  - scenario: lease
    target: log
    version: 2.0.0
    old: {code: null, emulated: true}
    new:
      status: refused
      code: 406
      emulated: false
      facts: {renewed: null}
    reason: No queue of ours expires.
