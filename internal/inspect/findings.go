package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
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

	onEntrance bool
	// The message that shows it: one of outcomeNames, or "circled", and its key among the subject's trips. On an
	// entrance, trial is empty and the key is one of its routes.
	trial, key string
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
		f.add(Refused, object.Name, cmp.Or(h.cells[drivers.ProbePaths], h.cells[drivers.ProbeRestart]), drivers.FlawRefused,
			"The broker does not take this %s: %s %s", object.Kind, object.Code, object.Words)
	}
	for _, name := range sortedKeys(h.Queues) {
		for _, look := range []func(string, drivers.ProbedQueue){f.lost, f.copied, f.stuck, f.endless, f.dropped, f.unreachable} {
			look(name, h.Queues[name])
		}
	}
	for _, name := range sortedKeys(h.Restart) {
		if keysThat(h.Restart[name], drivers.EndDropped) != nil {
			f.add(Volatile, name, h.cells[drivers.ProbeRestart], drivers.FlawVolatile, "After a restart, a confirmed message that it held was gone.")
		}
	}
	for _, name := range sortedKeys(h.Policies) {
		f.policy(name, h.Policies[name])
	}
	for _, name := range sortedKeys(h.Entrances) {
		f.entrance(name, h.Entrances[name])
	}
	return f.found
}

func (f *finder) add(kind Kind, subject, cell string, flaw drivers.Flaw, format string, args ...any) *Finding {
	key, text, fix := [2]string{string(kind), subject}, fmt.Sprintf(format, args...), f.fix(flaw)
	if _, known := f.places[key]; !known {
		f.places[key] = len(f.found)
		f.found = append(f.found, Finding{Kind: kind, Level: Problem, Vhost: f.Loaded.Vhost, Subject: subject, Cell: cell})
	}
	found := &f.found[f.places[key]]
	if found.Text = strings.TrimSpace(found.Text + " " + text); !strings.Contains(found.Fix, fix) {
		found.Fix = strings.TrimSpace(found.Fix + " " + fix)
	}
	return found
}

func (f *finder) paths() string { return f.cells[drivers.ProbePaths] }

func keysThat(trips map[string]drivers.Trip, ends ...drivers.End) []string {
	keys := slices.DeleteFunc(sortedKeys(trips), func(key string) bool { return !slices.Contains(ends, trips[key].End) })
	return append([]string(nil), keys...)
}

// tripWith returns the first trip that passes a test.
func tripWith(trips map[string]drivers.Trip, test func(drivers.Trip) bool) (drivers.Trip, bool) {
	for _, key := range sortedKeys(trips) {
		if test(trips[key]) {
			return trips[key], true
		}
	}
	return drivers.Trip{}, false
}

func hasFlaw(trips map[string]drivers.Trip, flaw drivers.Flaw) bool {
	_, has := tripWith(trips, func(t drivers.Trip) bool { return t.Flaw == flaw })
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

// span words a TTL as people say it.
func span(ttl string) string {
	d, _ := time.ParseDuration(ttl) // the driver wrote it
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
