package decide

import (
	"maps"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/jobs/diff"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

// Pointer leads from a piece of evidence to another cell of the same option.
type Pointer struct {
	Kind     PointerKind       `json:"kind"`
	Scenario string            `json:"scenario"`
	Answer   string            `json:"answer"`
	Settings map[string]string `json:"settings,omitempty"` // of the server, as a remedy's scenario asks for them
	Link     string            `json:"link,omitempty"`
}

// PointerKind says why a reader should follow a pointer.
type PointerKind string

// The kinds of pointer.
const (
	Remedy   PointerKind = "remedy"    // the condition fails here, and holds there
	Price    PointerKind = "price"     // what that remedy costs
	PowerCut PointerKind = "power_cut" // the evidence is about a kill, and that cell about a power cut
)

var leadWords = map[PointerKind]string{Remedy: "What mends it", Price: "Its price", PowerCut: "After a power cut"}

// Lead is the words that introduce the pointer.
func (p Pointer) Lead() string { return leadWords[p.Kind] + ", in " + p.Scenario }

// Words is the other cell's answer, as a sentence.
func (p Pointer) Words() string {
	var settings []string
	for _, name := range slices.Sorted(maps.Keys(p.Settings)) {
		settings = append(settings, name+" = "+p.Settings[name])
	}
	if len(settings) == 0 {
		return sentence(p.Answer)
	}
	return sentence(p.Answer + " (" + strings.Join(settings, ", ") + ")")
}

// point offers a remedy only where the same condition was seen to hold, on the same target and version.
func (e *Evidence) point(condition Condition, o Option, r *report.Report, page string) {
	add := func(kind PointerKind, id string) *Evidence {
		i := slices.IndexFunc(r.Results, func(c report.Result) bool { return c.Scenario == id && c.Target == o.Target && c.Version == o.Version })
		if i < 0 || !diff.Told(r.Results[i]) || r.Results[i].Status != facts.Observed {
			return nil
		}
		other := &Evidence{cell: &r.Results[i]}
		pointer := Pointer{Kind: kind, Scenario: id}
		if kind == Remedy {
			other.weigh(condition)
			if other.Outcome != Fits {
				return nil
			}
			pointer.Settings = other.cell.Settings
		}
		other.quote()
		other.cite(r, page)
		pointer.Answer, pointer.Link = other.Answer, other.Link
		e.See = append(e.See, pointer)
		return other
	}
	if e.Outcome == Fails && add(Remedy, condition.Remedy) != nil {
		add(Price, condition.Price)
	}
	if slices.Contains(e.Untested, report.PowerCut) {
		add(PowerCut, report.PowerCutScenario(scenarioIn(r, e.Scenario), r.Scenarios))
	}
}
