package render

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/internal/facts"
	"github.com/brokerlab/brokerlab/internal/report"
)

// pageData is what the page's script reads. Facts come as text: JavaScript would round a large number.
type pageData struct {
	Machine   string         `json:"machine,omitempty"`
	Scenarios []scenarioData `json:"scenarios"`
	Cells     []cellData     `json:"cells"`
}

type scenarioData struct {
	ID       string       `json:"id"`
	Title    string       `json:"title"`
	Question string       `json:"question,omitempty"`
	Text     string       `json:"text,omitempty"`
	Fixes    string       `json:"fixes,omitempty"`
	FixedBy  []string     `json:"fixedBy,omitempty"`
	Sources  []sourceData `json:"sources,omitempty"`
	Cells    []int        `json:"cells"` // indexes
}

type sourceData struct {
	Text string `json:"text"`
	Link bool   `json:"link,omitempty"`
}

type cellData struct {
	Anchor    string            `json:"anchor"`
	Scenario  int               `json:"scenario"` // an index
	Target    string            `json:"target"`
	Version   string            `json:"version"`
	Letter    string            `json:"letter,omitempty"`
	Answer    string            `json:"answer"`
	Badges    []badge           `json:"badges,omitempty"`
	Standing  string            `json:"standing,omitempty"`
	Because   []string          `json:"because,omitempty"`
	Problems  []string          `json:"problems,omitempty"`
	Caveats   []string          `json:"caveats,omitempty"`
	Facts     []factData        `json:"facts,omitempty"`
	Figures   []figureData      `json:"figures,omitempty"`
	Beliefs   []beliefData      `json:"beliefs,omitempty"`
	Guarantee string            `json:"guarantee,omitempty"`
	Settings  map[string]string `json:"settings,omitempty"`
	Command   string            `json:"command,omitempty"`
	Evidence  *report.Evidence  `json:"evidence,omitempty"`
}

type factData struct {
	Name     string      `json:"name"`
	Observed string      `json:"observed"`
	Checks   []checkData `json:"checks,omitempty"`
}

type checkData struct {
	Expected string `json:"expected"`
	Met      bool   `json:"met"`
}

// figureData has a number or a text.
type figureData struct {
	Name   string      `json:"name"`
	Number facts.Value `json:"number,omitempty"`
	Text   string      `json:"text,omitempty"`
	Rounds []float64   `json:"rounds,omitempty"`
}

type beliefData struct {
	Says    string       `json:"says"`
	Ruling  string       `json:"ruling"`
	Figures []figureData `json:"figures,omitempty"`
	Split   bool         `json:"split,omitempty"`
}

func newPageData(m *matrix) pageData {
	data := pageData{Scenarios: []scenarioData{}, Cells: []cellData{}}
	if m.Run != nil {
		data.Machine = describeMachine(m.Run.Machine)
	}
	fixedBy := map[string][]string{}
	for _, s := range m.Scenarios {
		fixedBy[s.Fixes] = append(fixedBy[s.Fixes], s.ID)
	}
	for i, row := range m.Rows {
		s := scenarioData{ID: row.ID, Title: row.Name(), Question: row.Question, Text: row.Text, Fixes: row.Fixes, FixedBy: fixedBy[row.ID]}
		for _, source := range row.Sources {
			address, err := url.Parse(source)
			s.Sources = append(s.Sources, sourceData{source, err == nil && (address.Scheme == "https" || address.Scheme == "http")})
		}
		for _, c := range row.Cells {
			s.Cells = append(s.Cells, len(data.Cells))
			data.Cells = append(data.Cells, newCellData(c, i))
		}
		data.Scenarios = append(data.Scenarios, s)
	}
	return data
}

func newCellData(c *cell, scenario int) cellData {
	data := cellData{
		Anchor: c.Anchor(), Scenario: scenario, Target: c.Target, Version: c.Version, Letter: c.Letter(),
		Answer: c.answer(), Badges: c.Badges(), Because: c.Because, Caveats: c.caveats(),
		Facts: c.factsData(), Figures: figuresData("", c.Figures, c.Rounds),
		Guarantee: c.Guarantee, Settings: c.Settings, Command: c.Command, Evidence: c.Evidence,
	}
	if c.told() && !c.unexpected() && !c.Unstable {
		data.Standing = c.standing()
	}
	if c.unexpected() {
		data.Because = nil // it explains what did not happen
		for _, because := range c.Because {
			data.Caveats = append(data.Caveats, "What was expected rests on this: "+because)
		}
	}
	for _, p := range c.problems() {
		if p.reviewed || p.Gravity == differs { // any other is the answer
			data.Problems = append(data.Problems, p.Kind+"\n"+strings.Join(p.Lines, "\n"))
		}
	}
	for _, ruling := range c.Beliefs {
		data.Beliefs = append(data.Beliefs, beliefData{ruling.Says, rulingWord(ruling.Holds), figuresData("", ruling.Figures, c.Rounds), ruling.Split})
	}
	return data
}

func (c *cell) caveats() []string {
	var caveats []string
	for _, recipe := range c.Recipes {
		caveats = append(caveats, "Application code did part of this, not the broker: "+recipe)
	}
	if len(c.Within) > 0 {
		caveats = append(caveats, "The lab watched for at most "+strings.Join(c.Within, ", and for ")+
			". What had not happened by then might have happened later.")
	}
	return caveats
}

// factsData lists the facts with an expectation first, in the scenario's order.
func (c *cell) factsData() []factData {
	var list []factData
	place := func(name string, observed facts.Value) *factData {
		i := slices.IndexFunc(list, func(f factData) bool { return f.Name == name })
		if i < 0 {
			i, list = len(list), append(list, factData{Name: name, Observed: facts.Format(observed)})
		}
		return &list[i]
	}
	for _, check := range c.Checks {
		fact := place(check.Fact, check.Observed)
		fact.Checks = append(fact.Checks, checkData{facts.Format(check.Expected), check.Met})
	}
	for _, name := range slices.Sorted(maps.Keys(c.Facts)) {
		place(name, c.Facts[name])
	}
	return list
}

// figuresData gives the parts of a map dotted names, as Rounds does.
func figuresData(prefix string, figures map[string]facts.Value, rounds map[string][]float64) []figureData {
	const mostParts = 12 // more is a table of data, not a set of figures
	var list []figureData
	for _, key := range slices.Sorted(maps.Keys(figures)) {
		name := prefix + key
		switch value := figures[key].(type) {
		case int, float64:
			list = append(list, figureData{Name: name, Number: value, Rounds: rounds[name]})
			continue
		case map[string]any:
			if len(value) > 0 && len(value) <= mostParts {
				list = append(list, figuresData(name+".", value, rounds)...)
				continue
			}
		}
		list = append(list, figureData{Name: name, Text: facts.Format(figures[key])})
	}
	return list
}
