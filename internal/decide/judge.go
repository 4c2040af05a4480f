package decide

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/internal/diff"
	"github.com/brokerlab/brokerlab/internal/expression"
	"github.com/brokerlab/brokerlab/internal/facts"
	"github.com/brokerlab/brokerlab/internal/report"
	"github.com/brokerlab/brokerlab/internal/scenario"
)

// Outcome is how a target stands to a need, or to all of them.
type Outcome string

// The outcomes.
const (
	Fits    Outcome = "fits"
	Unknown Outcome = "unknown"
	Fails   Outcome = "fails"
)

func bestFirst(a, b Outcome) int {
	order := []Outcome{Fits, Unknown, Fails}
	return cmp.Compare(slices.Index(order, a), slices.Index(order, b))
}

// Decision is decision.json.
type Decision struct {
	Format int `json:"format"`
	Needs
	Run     *report.Run `json:"run,omitempty"`     // absent when the evidence is a baseline
	NotRun  []string    `json:"not_run,omitempty"` // scenarios that the needs name and the report lacks
	Targets []Option    `json:"targets"`           // by rank
}

// Option is a target at a version.
type Option struct {
	Target     string   `json:"target"`
	Version    string   `json:"version"`
	Outcome    Outcome  `json:"outcome"`
	Rank       int      `json:"rank"` // by outcome, then by shoulds met; equals share a rank
	ShouldsMet int      `json:"shoulds_met"`
	Recipes    []string `json:"recipes,omitempty"` // application code that the needs which it meets rest on
	Needs      []Ruling `json:"needs"`
}

// Ruling is how an option stands to a need.
type Ruling struct {
	Name     string     `json:"name"`
	Level    Level      `json:"level"`
	Outcome  Outcome    `json:"outcome"`
	Evidence []Evidence `json:"evidence"` // for each condition; the first decided
}

// Evidence is what a cell says about a condition, and what that rests on.
type Evidence struct {
	Scenario   string                 `json:"scenario"`
	That       string                 `json:"that"`
	Outcome    Outcome                `json:"outcome"`
	Why        string                 `json:"why"`
	Facts      map[string]facts.Value `json:"facts,omitempty"` // those that the condition reads
	Link       string                 `json:"link,omitempty"`
	Unexpected bool                   `json:"unexpected,omitempty"`
	Emulated   bool                   `json:"emulated"`
	Recipes    []string               `json:"recipes,omitempty"`
	Calls      []facts.Call           `json:"calls,omitempty"`
	Settings   map[string]string      `json:"settings,omitempty"` // of the server, where they are not the default
	Notes      []string               `json:"notes,omitempty"`
}

// Judge sets each target and version of a report against the needs. page is the URL of the report's
// page as seen from the record, or empty for no links.
func Judge(needs *Needs, r *report.Report, page string) *Decision {
	d := &Decision{Format: format, Needs: *needs, Run: r.Run, NotRun: notRun(needs, r), Targets: []Option{}}
	type column struct{ target, version string }
	columns := map[column]map[string]*report.Result{}
	for i, cell := range r.Results {
		key := column{cell.Target, cell.Version}
		if columns[key] == nil {
			columns[key] = map[string]*report.Result{}
		}
		columns[key][cell.Scenario] = &r.Results[i]
	}
	for key, cells := range columns {
		option := Option{Target: key.target, Version: key.version, Outcome: Fits}
		for _, need := range needs.List {
			option.add(need.judge(r, cells, page))
		}
		d.Targets = append(d.Targets, option)
	}

	merit := func(a, b Option) int { return cmp.Or(bestFirst(a.Outcome, b.Outcome), b.ShouldsMet-a.ShouldsMet) }
	targetOrder := r.TargetOrder()
	slices.SortFunc(d.Targets, func(a, b Option) int {
		return cmp.Or(merit(a, b), targetOrder(a.Target, b.Target), report.CompareVersions(a.Version, b.Version))
	})
	for i := range d.Targets {
		d.Targets[i].Rank = 1 + slices.IndexFunc(d.Targets, func(o Option) bool { return merit(o, d.Targets[i]) == 0 })
	}
	return d
}

func notRun(needs *Needs, r *report.Report) []string {
	absent := map[string]bool{}
	for _, need := range needs.List {
		for _, condition := range need.AnyOf {
			absent[condition.Scenario] = true
		}
	}
	for _, cell := range r.Results {
		delete(absent, cell.Scenario)
	}
	return slices.Sorted(maps.Keys(absent))
}

func (o *Option) add(ruling Ruling) {
	o.Needs = append(o.Needs, ruling)
	if ruling.Level == Must && bestFirst(ruling.Outcome, o.Outcome) > 0 {
		o.Outcome = ruling.Outcome
	}
	if ruling.Outcome != Fits {
		return
	}
	if ruling.Level == Should {
		o.ShouldsMet++
	}
	for _, recipe := range ruling.Evidence[0].Recipes {
		if !slices.Contains(o.Recipes, recipe) {
			o.Recipes = append(o.Recipes, recipe)
		}
	}
}

func (n Need) judge(r *report.Report, cells map[string]*report.Result, page string) Ruling {
	ruling := Ruling{Name: n.Name, Level: n.Level}
	for _, condition := range n.AnyOf {
		evidence := Evidence{Scenario: condition.Scenario, That: condition.That, Outcome: Unknown, Why: "it was not run on this target and version"}
		if cell := cells[condition.Scenario]; cell != nil {
			evidence.weigh(condition, *cell)
			evidence.cite(r, cell, page)
		}
		ruling.Evidence = append(ruling.Evidence, evidence)
	}
	// Of two ways to meet a need, the one without application code comes first.
	slices.SortStableFunc(ruling.Evidence, func(a, b Evidence) int {
		return cmp.Or(bestFirst(a.Outcome, b.Outcome), len(a.Recipes)-len(b.Recipes))
	})
	ruling.Outcome = ruling.Evidence[0].Outcome
	return ruling
}

func (e *Evidence) weigh(condition Condition, cell report.Result) {
	switch {
	case cell.Emulated && !condition.Emulated:
		e.Outcome, e.Why = Fails, "it takes application code, which this need does not allow"
	case !diff.Told(cell):
		e.Outcome, e.Why = Unknown, diff.Standing(cell)
	case cell.Status != facts.Observed:
		e.Outcome, e.Why = Fails, diff.Standing(cell)
	default:
		e.evaluate(condition.expr, cell)
	}
}

func (e *Evidence) evaluate(expr *expression.Expr, cell report.Result) {
	var values []string
	e.Facts = map[string]facts.Value{}
	for _, name := range expr.Reads {
		e.Facts[name] = cell.Facts[name]
		values = append(values, name+" is "+facts.Format(cell.Facts[name]))
	}
	e.Why = cmp.Or(strings.Join(values, ", "), "the scenario ran")
	switch holds := expr.Judge(cell.Facts, cell.Target, cell.Version); {
	case holds == nil:
		e.Outcome, e.Why = Unknown, "the condition cannot be worked out: "+e.Why
	case *holds:
		e.Outcome = Fits
	default:
		e.Outcome = Fails
	}
}

// cite adds what the cell rests on.
func (e *Evidence) cite(r *report.Report, cell *report.Result, page string) {
	if page != "" {
		e.Link = page + "#" + cell.Anchor()
	}
	e.Unexpected, e.Emulated, e.Recipes = cell.Verdict == scenario.Unexpected, cell.Emulated, cell.Recipes
	if cell.Emulated && len(cell.Recipes) == 0 {
		e.Recipes = []string{"the recipe that " + cell.Scenario + " ran"} // a baseline does not keep its name
	}
	if cell.Evidence != nil {
		e.Calls, e.Notes = cell.Evidence.Calls, cell.Evidence.Notes
	}
	e.Settings = map[string]string{}
	for _, server := range r.Servers {
		its := func(t report.Target) bool { return t.Name == cell.Target && t.Broker == server.Broker }
		if server.Version == cell.Version && server.Launcher == cell.Launcher && slices.ContainsFunc(r.Targets, its) {
			maps.Copy(e.Settings, server.Settings)
		}
	}
	maps.Copy(e.Settings, cell.Settings)
}
