package decide

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/internal/base/lists"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/jobs/diff"
	"github.com/brokerlab/brokerlab/internal/language/expression"
	"github.com/brokerlab/brokerlab/internal/language/judging"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

// Evidence is what a cell says about a condition, and what that rests on. For a need that no scenario
// tests, it is the team's ruling, with no scenario and no condition.
type Evidence struct {
	Scenario   string                 `json:"scenario"`
	That       string                 `json:"that"`
	Outcome    Outcome                `json:"outcome"`
	Why        string                 `json:"why"`
	Question   string                 `json:"question,omitempty"`
	Answer     string                 `json:"answer"`               // in the scenario's words
	Because    []string               `json:"because,omitempty"`    // the scenario's reasons for that answer
	Caveats    []string               `json:"caveats,omitempty"`    // what a reader must know beside the answer, in sentences
	Untested   []string               `json:"untested,omitempty"`   // what the answer might be taken to cover, and does not
	See        []Pointer              `json:"see,omitempty"`        // other cells that bear on this one
	TeamsWord  bool                   `json:"teams_word,omitempty"` // the needs file settled the outcome
	Facts      map[string]facts.Value `json:"facts,omitempty"`      // those that the condition reads
	Link       string                 `json:"link,omitempty"`
	Unexpected bool                   `json:"unexpected,omitempty"`
	Emulated   bool                   `json:"emulated"`
	Recipes    []string               `json:"recipes,omitempty"`
	Calls      []facts.Call           `json:"calls,omitempty"`
	Settings   map[string]string      `json:"settings,omitempty"` // of the server, where they are not the default
	Notes      []string               `json:"notes,omitempty"`

	cell *report.Result // or nil
}

// evidenceOn returns at least one piece of evidence, the deciding one first.
func (n Need) evidenceOn(o Option, r *report.Report, page string) []Evidence {
	if len(n.AnyOf) == 0 {
		return []Evidence{n.teamsWord(o)}
	}
	var all []Evidence
	for _, condition := range n.AnyOf {
		evidence := Evidence{
			Scenario: condition.Scenario, That: condition.That, Outcome: Unknown, cell: o.cells[condition.Scenario],
			Why: "it was not run on this target and version", Answer: "The scenario was not run on this option",
		}
		if slices.Contains(o.outdated, condition.Scenario) {
			evidence.Why, evidence.Answer = "the scenario has been edited since it ran", "The scenario has been edited since it ran on this option"
		}
		if evidence.cell != nil {
			evidence.Question = scenarioIn(r, condition.Scenario).Question
			evidence.weigh(condition)
			evidence.quote()
			evidence.cite(r, page)
			evidence.point(condition, o, r, page)
		}
		all = append(all, evidence)
	}
	// Of two ways to meet a need, one that was seen comes before the team's word, and then the one with less application code.
	slices.SortStableFunc(all, func(a, b Evidence) int {
		return cmp.Or(bestFirst(a.Outcome, b.Outcome), falseFirst(a.TeamsWord, b.TeamsWord), len(a.Recipes)-len(b.Recipes))
	})
	return all
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

func (e *Evidence) weigh(condition Condition) {
	switch cell := *e.cell; {
	case cell.Emulated && !condition.Emulated:
		e.Outcome, e.Why = Fails, "it takes application code, which this need does not allow"
		e.Caveats = append(e.Caveats, sentence(capitalised(e.Why)))
	case !diff.Told(cell):
		e.Outcome, e.Why = Unknown, diff.Standing(cell)
	case cell.Status == facts.Unsupported && condition.Unsupported != Fails:
		e.Outcome, e.Why, e.TeamsWord = condition.Unsupported, diff.Standing(cell), true
		e.Caveats = append(e.Caveats, "The option lacks what the scenario asks for, so it was not tried. The needs file counts that as “"+string(e.Outcome)+"”.")
	case cell.Status != facts.Observed:
		e.Outcome, e.Why = Fails, diff.Standing(cell)
	default:
		e.evaluate(condition.expr)
	}
}

func (e *Evidence) evaluate(expr *expression.Expr) {
	if chance := lists.Common(expr.Reads, e.cell.Varies); len(chance) > 0 {
		e.Outcome, e.Why = Unknown, "the condition rests on what varies from run to run: "+strings.Join(chance, ", ")
		e.Caveats = append(e.Caveats, sentence(capitalised(e.Why)))
		return
	}
	e.Facts = map[string]facts.Value{}
	for _, name := range expr.Reads {
		e.Facts[name] = e.cell.Facts[name]
	}
	e.Why = cmp.Or(listValues(expr.Reads, e.Facts), "the scenario ran")
	switch holds := expr.Judge(e.cell.Facts, e.cell.Target, e.cell.Version); {
	case holds == nil:
		e.Outcome, e.Why = Unknown, "the condition cannot be worked out: "+e.Why
		e.Caveats = append(e.Caveats, sentence(capitalised(e.Why)))
	case *holds:
		e.Outcome = Fits
	default:
		e.Outcome = Fails
	}
}

// quote takes the cell's own words. A baseline has none, so there the facts stand in.
func (e *Evidence) quote() {
	cell := *e.cell
	e.Unexpected, e.Untested = cell.Verdict == judging.Unexpected, cell.Untested
	switch {
	case !diff.Told(cell): // an unstable cell has the answer of one of its repeats
		e.Answer = capitalised(diff.Standing(cell))
		return
	case cell.Status == facts.Observed:
		e.Answer = cmp.Or(cell.Answer, valuesOf(e.Facts), valuesOf(cell.Facts), "The scenario ran")
	default:
		e.Answer = cmp.Or(cell.Answer, capitalised(diff.Standing(cell)))
	}
	if e.Unexpected { // the scenario's reasons explain what it expected, which did not happen
		e.Caveats = append(e.Caveats, "The scenario expected something else here, so it gives no reason.")
	} else {
		e.Because = keep(cell.Because, func(reason string) bool { return reason != "" })
	}
	if reached := cell.RanOut(); len(reached) > 0 {
		e.Caveats = append(e.Caveats, "The scenario waited at most "+andList(reached)+"; what had not happened by then might yet have happened.")
	}
}

// cite adds what the cell rests on.
func (e *Evidence) cite(r *report.Report, page string) {
	cell := e.cell
	if page != "" {
		e.Link = page + "#" + cell.Anchor()
	}
	e.Emulated, e.Recipes = cell.Emulated, cell.Recipes
	if cell.Emulated && len(cell.Recipes) == 0 {
		e.Recipes = []string{"the recipe that " + cell.Scenario + " ran"} // a baseline does not keep its name
	}
	if cell.Evidence != nil {
		e.Calls, e.Notes = cell.Evidence.Calls, cell.Evidence.Notes
	}
	e.Settings = settingsOf(cell, r)
}

// settingsOf returns what a cell's scenario asked of the server, and the lab's own settings. A report does not
// say which launch of a server a cell ran on, so of those it takes only what all of the launches had.
func settingsOf(cell *report.Result, r *report.Report) map[string]string {
	launches := keep(r.Servers, func(server report.Server) bool {
		its := func(t report.Target) bool { return t.Name == cell.Target && t.Broker == server.Broker }
		return server.Version == cell.Version && server.Launcher == cell.Launcher && slices.ContainsFunc(r.Targets, its)
	})
	settings := map[string]string{}
	if ran := cell.Status == facts.Observed || cell.Status == facts.Refused; ran && len(launches) > 0 {
		maps.Copy(settings, launches[0].Settings)
	}
	maps.DeleteFunc(settings, func(name, value string) bool {
		return slices.ContainsFunc(launches, func(server report.Server) bool { return server.Settings[name] != value })
	})
	maps.Copy(settings, cell.Settings)
	return settings
}

// scenarioIn returns what a report says of a scenario, which may be no more than its id.
func scenarioIn(r *report.Report, id string) report.Scenario {
	if i := slices.IndexFunc(r.Scenarios, func(s report.Scenario) bool { return s.ID == id }); i >= 0 {
		return r.Scenarios[i]
	}
	return report.Scenario{ID: id}
}
