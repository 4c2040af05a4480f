package run_test

import (
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/tests/celltest"
)

const stored = `
steps:
  - queue: {name: work, topics: [jobs]}
  - publish: {topic: jobs, count: 3}
`

func TestAPowerCutTakesWhatCameAfterTheWriteBack(t *testing.T) {
	t.Parallel()
	seen := celltest.Observe(t, "nats-jetstream", stored+`
  - write_back
  - publish: {topic: jobs, count: 2}
  - power_cut
  - restart: {wait: false}
observe:
  stored: fates("work").stored
  lost: fates("work").lost
`)
	celltest.WantFacts(t, seen, values{"stored": []int{1, 2, 3}, "lost": []int{4, 5}})
	if faults := celltest.Events(seen.History, facts.Fault); len(faults) != 3 || !faults[0].Flag || faults[1].Flag {
		t.Errorf("the history has the faults %+v, of which only the first is harmless", faults)
	}
}

func TestAFullDiskIsAnObservation(t *testing.T) {
	t.Parallel()
	seen := celltest.Observe(t, "nats-jetstream", stored+`
  - disk: {fault: full}
  - publish: {topic: jobs, timeout: 500ms}
  - heal
  - restart
observe:
  confirmed: sent("confirmed")
  stored: fates("work").stored
`)
	celltest.WantFacts(t, seen, values{"confirmed": []int{1, 2, 3}, "stored": []int{1, 2, 3}})
	if notes := strings.Join(seen.Notes, "\n"); !strings.Contains(notes, "no space left") || len(seen.Reruns) > 0 {
		t.Errorf("the cell ran again for %q, with the notes %q", seen.Reruns, notes)
	}
}

func TestCorruptMeetsTheMessageThatItNames(t *testing.T) {
	t.Parallel()
	for _, how := range []string{"flip", "truncate"} {
		celltest.WantFacts(t, celltest.Observe(t, "nats-jetstream", stored+`
  - kill
  - corrupt: {message: 3, how: `+how+`}
  - restart
observe:
  stored: fates("work").stored
`), values{"stored": []int{1, 2}})
	}
}

func TestDamageThatMeetsNothingGivesNoFact(t *testing.T) {
	t.Parallel()
	for steps, want := range map[string]string{
		"[{disk: {fault: sync-error}}, {publish: {topic: jobs}}, heal]":                                       "inconclusive: touched nothing",
		"[{disk: {fault: sync-error}}, {publish: {topic: jobs}}]":                                             "inconclusive: touched nothing",
		"[write_back, {publish: {topic: jobs}}, power_cut, {corrupt: {message: 1}}, restart]":                 "inconclusive: touched nothing",
		"[{publish: {topic: jobs, size: 4}}, kill, {corrupt: {message: 1}}, restart]":                         "error: too short",
		"[{publish: {topic: jobs, count: 10, body: 'an order {n}'}}, kill, {corrupt: {message: 1}}, restart]": "error: also in message 10",
	} {
		text := "steps: [{queue: {name: work, topics: [jobs]}}, " + steps[1:] + "\nobserve: {lost: fate('work').lost}"
		seen := celltest.Run(t, celltest.Local(t), celltest.Cells(t, "nats-jetstream", text))[0]
		if status, words, _ := strings.Cut(want, ": "); string(seen.Status) != status || !strings.Contains(seen.Reason, words) || seen.Facts != nil {
			t.Errorf("%s: the cell is %s, %q, with %v", steps, seen.Status, seen.Reason, seen.Facts)
		}
	}
}
