package scenario

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/language/fingerprint"
	"github.com/brokerlab/brokerlab/internal/language/roster"
	"github.com/brokerlab/brokerlab/internal/language/scenario/scenariotest"
)

// withLater is the first five targets, and a later broker with two more.
func withLater() roster.Roster {
	all := append(slices.Clone(roster.First), drivers.Broker{Name: "later", Targets: []drivers.Target{
		{Name: "later-log", Traits: drivers.Keeps | drivers.Log},
		{Name: "later-queue", Traits: drivers.Keeps | drivers.Competing | drivers.Replicated},
	}})
	for i := range all {
		all[i].Driver, all[i].CheckNative = scenariotest.Vetter{}, scenariotest.Vetter{}.CheckNative
		all[i].Recipe.Check = func(drivers.Native) error { return nil }
	}
	return all
}

func parseWithLater(t *testing.T, text string) *Scenario {
	t.Helper()
	s, err := Parse("f", []byte(text), withLater())
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestTraitsNameTargets(t *testing.T) {
	for names, want := range map[string]string{
		"log":                        "nats-jetstream rabbitmq-stream later-log",
		"replicated+competing":       "nats-jetstream rabbitmq-quorum later-queue",
		"keeps+!log+!rabbitmq":       "later-queue",
		"[log+competing, nats-core]": "nats-core nats-jetstream",
	} {
		if got := strings.Join(parseWithLater(t, file("", "targets: "+names)).Targets, " "); got != want {
			t.Errorf("%s stands for %s, want %s", names, got, want)
		}
	}
}

func TestMistakesWithTraitsAndChance(t *testing.T) {
	for text, want := range map[string]string{
		file("", "targets: kepes"):                                                           `no target "kepes"; did you mean "keeps"?`,
		file("", "targets: keeps+replicatd"):                                                 `"+" joins traits, and "replicatd" is none; did you mean "replicated"?`,
		file("", "targets: keeps+!nat"):                                                      `no target "nat"; did you mean "nats"?`,
		file("", "targets: '!nats+keeps'"):                                                   `"!nats+keeps" must begin with a trait`,
		file("", "targets: keeps+"):                                                          `"+" joins traits, and "" is none`,
		file("", "targets: nats+keeps"):                                                      `"+" joins traits, and "nats" is none`,
		file("  - settle: {only: log}", "targets: nats-core"):                                "log would be ignored, since this runs only on nats-core",
		file("  - publish: {topic: a, native: {log: {x: 1}}}", ""):                           "log is a kind of target, and only a target or a broker will do here",
		file("", "expect: [{varies: totl}]"):                                                 `no fact "totl"; did you mean "total"?`,
		file("", "expect: [{varies: total, facts: {total: 1}}]"):                             `"total" varies, so no value can be expected of it`,
		file("", "measure: {m: 1}\nexpect: [{varies: m}]"):                                   `"m" is a figure, which is never compared anyway`,
		file("", "expect: [{status: unsupported, varies: total}]"):                           "an unsupported cell has no facts that could vary",
		file("  - queue: {name: r, only: [nats, rabbitmq]}\n  - purge: r", "targets: keeps"): `on later-log, later-queue: queue "r" comes from a step that has only`,
	} {
		if _, err := Parse("f", []byte(text), withLater()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestALaterTargetIsNeverAskedLess(t *testing.T) {
	const forNats = "  - settle: {only: nats}"
	for name, c := range map[string]struct{ steps, rest, skipped string }{
		"no only":                      {"", "", ""},
		"an only":                      {forNats, "", "later-log later-queue"},
		"a name that it would lack":    {"  - queue: {name: r, only: [nats, rabbitmq]}\n  - purge: r", "", "later-log later-queue"},
		"its sibling in only":          {"  - settle: {only: later-log}", "", "later-queue"},
		"a trait in only":              {"  - settle: {only: competing}", "", "later-log"},
		"its broker in targets":        {forNats, "targets: [nats, later]", ""},
		"a trait in targets":           {forNats, "targets: keeps", ""},
		"its name in expect":           {forNats, "expect: [{targets: later-log}]", "later-queue"},
		"an expectation of all":        {forNats, "expect: [{facts: {total: 1}}]", "later-log later-queue"},
		"its name in a belief":         {forNats, "beliefs: [{targets: later, says: S, holds_if: true}]", "later-log later-queue"},
		"its name in native":           {forNats + "\n  - publish: {topic: a, native: {later: {x: 1}}}", "", "later-log later-queue"},
		"just one of two traits named": {"  - settle: {only: log+replicated}", "", "later-log later-queue"},
	} {
		s := parseWithLater(t, file(c.steps, c.rest))
		if got := strings.Join(slices.Sorted(maps.Keys(s.Skips)), " "); got != c.skipped {
			t.Errorf("%s: skips %q, want %q", name, got, c.skipped)
		}
		for target, reason := range s.Skips {
			if !slices.Contains(s.Targets, target) || s.StepsFor(target) != nil || !strings.Contains(reason, "line 6") {
				t.Errorf("%s: %s must have a cell with no steps, and the line in its reason: %s", name, target, reason)
			}
		}
	}
}

func TestAnEditShowsOnlyWhereItChangesWhatIsAsked(t *testing.T) {
	base := file(`  - publish: {topic: a, native: {rabbitmq: {x: {a: 1, b: 2}}}}
  - settle: {only: nats}
  - wait: {for: 1s, only: [nats, rabbitmq-classic, rabbitmq-quorum]}
  - wait: {for: 2s}`, "settings: {nats: {a: 1}}")
	first := roster.First.Targets()
	natses, rabbits := first[:2], first[2:]
	before := parseWithLater(t, base)
	for name, c := range map[string]struct {
		from, to string
		edited   []string
		// A file with one hash for the whole scenario cannot tell which of the first targets an edit concerns.
		concernsFirst bool
	}{
		"a later broker's step":     {"  - wait: {for: 2s}", "  - wait: {for: 2s}\n  - settle: {only: later}", nil, false},
		"its native":                {"native: {", "native: {later-log: {y: 1}, ", nil, false},
		"its native on a new step":  {"topics: [a]}", "topics: [a], native: {later: {y: 1}}}", nil, false},
		"its name in a bare only":   {"only: nats}", "only: [nats, later]}", nil, false},
		"its name in a list":        {"rabbitmq-quorum]", "rabbitmq-quorum, later-log]", nil, false},
		"its own form of a step":    {"{for: 2s}", "{for: 2s, only: [nats, rabbitmq]}\n  - wait: {for: 3s, only: later}", nil, false},
		"its settings and versions": {"settings: {", "versions: {later: 1.0.0}\nsettings: {later: {a: 1}, ", nil, false},
		"its expectation":           {"settings:", "expect: [{targets: later, varies: total}]\nsettings:", nil, false},
		"a trait for the names":     {"[nats, rabbitmq-classic, rabbitmq-quorum]", "competing", nil, false},
		"a trait for other targets": {"[nats, rabbitmq-classic, rabbitmq-quorum]", "keeps", []string{"nats-core", "rabbitmq-stream"}, true},
		"a trait's new step":        {"  - wait: {for: 2s}", "  - wait: {for: 2s}\n  - settle: {only: log}", []string{"nats-jetstream", "rabbitmq-stream"}, true},
		"one target's native":       {"native: {", "native: {rabbitmq-quorum: {x: {b: 3}}, ", []string{"rabbitmq-quorum"}, true},
		"a broker's native":         {"b: 2", "b: 3", rabbits, true},
		"a broker's settings":       {"nats: {a: 1}", "nats: {a: 2}", natses, true},
		"a broker's step":           {"settle: {only: nats}", "wait: {for: 1s, only: nats}", natses, true},
		"a step of all":             {"2s", "3s", first, true},
		"observe":                   {"len(got)", "len(got) + 1", first, true},
	} {
		after := parseWithLater(t, strings.Replace(base, c.from, c.to, 1))
		if after.Text == before.Text {
			t.Fatalf("%s: the text is as it was", name)
		}
		editedFrom := func(then func(target string) []string) (edited []string) {
			for _, target := range first {
				if !fingerprint.Same(then(target), after.HashesFor(target)) {
					edited = append(edited, target)
				}
			}
			return edited
		}
		if diff := cmp.Diff(c.edited, editedFrom(before.HashesFor)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
		if c.concernsFirst {
			c.edited = first
		}
		if diff := cmp.Diff(c.edited, editedFrom(func(string) []string { return []string{before.Hash} })); diff != "" {
			t.Errorf("%s, against one hash (-want +got):\n%s", name, diff)
		}
	}
}

func TestALaterTargetThatGainsAStepIsEdited(t *testing.T) {
	const considered = "expect: [{targets: later}]"
	before := parseWithLater(t, file("  - settle: {only: [nats, rabbitmq-classic, rabbitmq-quorum]}", considered))
	after := parseWithLater(t, file("  - settle: {only: competing}", considered))
	for target, same := range map[string]bool{"later-log": true, "later-queue": false} {
		if got := slices.Contains(after.HashesFor(target), before.Hash); got != same {
			t.Errorf("%s is asked the same: %t, want %t", target, got, same)
		}
	}
}
