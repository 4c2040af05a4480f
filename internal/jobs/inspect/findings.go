package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brokerlab/brokerlab/drivers/topology"
)

// Kind is a sort of finding.
type Kind string

// The kinds of finding.
const (
	Refused         Kind = "refused"
	DeadLettersLost Kind = "dead-letters-lost"
	PolicyIgnored   Kind = "policy-ignored"
	Volatile        Kind = "volatile"
	Deleted         Kind = "deleted"
	Fills           Kind = "fills"
	Copied          Kind = "copied"
	Stuck           Kind = "stuck"
	Endless         Kind = "endless"
	Dropped         Kind = "dropped"
	Unroutable      Kind = "unroutable"
	Unreachable     Kind = "unreachable"
)

// Kinds lists them, the worst first: what cannot start, what fails in silence, and then what is often meant.
var Kinds = []Kind{Refused, DeadLettersLost, PolicyIgnored, Volatile, Deleted, Fills, Copied, Stuck, Endless, Dropped, Unroutable, Unreachable}

// Level says whether a finding calls for a change.
type Level string

// The levels.
const (
	Problem Level = "problem" // it is particular to this file, and its owner would change something
	Note    Level = "note"    // it is true of any default queue or exchange, or is a limit set on purpose
)

// Finding is something that a team would want to know of one object. Its text does not name the object, so
// that findings which differ in nothing else can be shown as one.
type Finding struct {
	Kind     Kind   `json:"kind"`
	Level    Level  `json:"level"`
	Vhost    string `json:"vhost"`
	Subject  string `json:"subject"`
	Text     string `json:"text"`
	Fix      string `json:"fix"` // an edit that has been tried, or empty
	FixTried bool   `json:"fix_tried"`
	Choice   string `json:"choice,omitempty"` // what the owner can choose between, where there is no fix
	Cell     string `json:"cell"`

	onDestination bool
	// The message that shows it: one of outcomeNames, or "circled", and its key among the subject's fates. On a
	// destination, trial is empty and the key is one of its routes.
	trial, key string

	causes      []cause
	refusal     topology.RefusedObject
	meant       string // the one queue that a copied message should enter
	newLoss     bool   // an earlier variant did not have it
	alternative int    // which of the broker's edits the fix is
}

// cause is one flaw behind a finding, with the message that shows it.
type cause struct {
	flaw       topology.Flaw
	level      Level
	trial, key string
}

// flaws lists those that give a finding its level.
func (f *Finding) flaws() (flaws []topology.Flaw) {
	for _, by := range f.causes {
		if by.level == f.Level && !slices.Contains(flaws, by.flaw) {
			flaws = append(flaws, by.flaw)
		}
	}
	return flaws
}

// grade gives a finding the level of its worst cause, with that cause's evidence and choices.
func (h *vhost) grade(f *Finding) {
	worst := f.causes[max(0, slices.IndexFunc(f.causes, func(by cause) bool { return by.level == Problem }))]
	f.Level, f.trial, f.key = worst.level, worst.trial, worst.key
	f.Cell = cmp.Or(h.cellOf(worst.trial, f.Subject), h.cells[topology.ProbeRestart])
	var choices []string
	for _, flaw := range f.flaws() {
		if choice := h.fix(flaw); !slices.Contains(choices, choice) {
			choices = append(choices, choice)
		}
	}
	f.Choice = strings.Join(choices, " ")
}

// finder collects the findings of a vhost. An object has one of each kind at most.
type finder struct {
	*vhost
	found  []Finding
	places map[[2]string]int
}

func (h *vhost) findings() []Finding {
	f := &finder{vhost: h, places: map[[2]string]int{}}
	for _, object := range h.Loaded.Refused {
		f.add(Refused, object.Name, cause{flaw: topology.FlawRefused, level: Problem}, "The broker does not take this %s: %s %s", object.Kind, object.Code,
			strings.ReplaceAll(object.Words, "{vhost}", h.Loaded.Vhost)).refusal = object
	}
	for _, name := range sortedKeys(h.Queues) {
		for _, look := range []func(string, topology.ProbedQueue){f.lost, f.lostUnrejected, f.copied, f.stuck, f.endless, f.dropped, f.deleted, f.fills, f.unreachable} {
			look(name, h.Queues[name])
		}
	}
	for _, name := range sortedKeys(h.Restart) {
		f.volatile(name)
	}
	for _, name := range sortedKeys(h.Policies) {
		f.policy(name, h.Policies[name])
	}
	for _, name := range sortedKeys(h.Destinations) {
		f.destination(name, h.Destinations[name])
	}
	for i := range f.found {
		if q := h.Queues[f.found[i].Subject]; q.StandIn && !f.found[i].onDestination {
			f.found[i].Text += " The lab made this queue up, to try the policy " + cmp.Or(q.Policy, "that matches it") + "."
		}
		h.grade(&f.found[i])
	}
	return f.found
}

func (f *finder) add(kind Kind, subject string, by cause, format string, args ...any) *Finding {
	key := [2]string{string(kind), subject}
	if _, known := f.places[key]; !known {
		f.places[key] = len(f.found)
		f.found = append(f.found, Finding{Kind: kind, Vhost: f.Loaded.Vhost, Subject: subject})
	}
	found := &f.found[f.places[key]]
	found.Text, found.causes = strings.TrimSpace(found.Text+" "+fmt.Sprintf(format, args...)), append(found.causes, by)
	return found
}

func keysThat(fates map[string]topology.Fate, ends ...topology.End) []string {
	keys := slices.DeleteFunc(sortedKeys(fates), func(key string) bool { return !slices.Contains(ends, fates[key].End) })
	return append([]string(nil), keys...)
}

// keyWhere returns the key of the first fate that passes a test.
func keyWhere(fates map[string]topology.Fate, test func(topology.Fate) bool) (key string, found bool) {
	for _, key := range sortedKeys(fates) {
		if test(fates[key]) {
			return key, true
		}
	}
	return "", false
}

func keyWith(fates map[string]topology.Fate, flaw topology.Flaw) (key string, found bool) {
	return keyWhere(fates, func(t topology.Fate) bool { return t.Flaw == flaw })
}

func hasFlaw(fates map[string]topology.Fate, flaw topology.Flaw) bool {
	_, has := keyWith(fates, flaw)
	return has
}

// few lists the first of some names, and counts the rest.
func few(names []string, most int) string {
	if len(names) > most+1 {
		names = append(slices.Clone(names[:most]), strconv.Itoa(len(names)-most)+" more")
	}
	if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return strings.Join(names, "")
}

func quoted(names []string) (all []string) {
	for _, name := range names {
		all = append(all, `"`+name+`"`)
	}
	return all
}

// duration reads a time that a driver wrote, or none as 0.
func duration(text string) time.Duration {
	d, _ := time.ParseDuration(text)
	return d
}

// span words a TTL as people say it.
func span(ttl string) string {
	d := duration(ttl)
	for _, unit := range []struct {
		length time.Duration
		name   string
	}{{24 * time.Hour, "d"}, {time.Hour, "h"}, {time.Minute, "min"}, {time.Second, "s"}} {
		if d > 0 && d%unit.length == 0 {
			return fmt.Sprintf("%d %s", d/unit.length, unit.name)
		}
	}
	return fmt.Sprintf("%d ms", d.Milliseconds())
}
