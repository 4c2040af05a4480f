package render

import (
	"cmp"
	"fmt"
	"html/template"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/internal/report"
)

// page is what the templates read.
type page struct {
	*matrix
	Policy string
	Style  template.CSS
	Script template.JS
	Data   pageData

	Problems              []problem
	Differences           []difference
	Beliefs, FalseBeliefs []*belief
	Families              []family
	Brokers               []broker
	Tags                  []string
}

type family struct {
	Title string
	Rows  []*row
}

type broker struct {
	Name, Title string
	Targets     []*column
	Versions    []string
}

func newPage(m *matrix) *page {
	p := &page{matrix: m, Problems: m.problems(), Differences: m.differences(), Brokers: m.brokers(), Data: newPageData(m)}
	p.Beliefs, p.FalseBeliefs = m.beliefs()
	p.FalseBeliefs = inTurns(p.FalseBeliefs, func(b *belief) string { return b.Row.Family })

	families := groupBy(m.Rows, func(r *row) string { return r.Family })
	for _, rows := range families {
		title := cmp.Or(rows[0].FamilyTitle, rows[0].Family)
		if title == "" && len(families) > 1 {
			title = "Other scenarios"
		}
		p.Families = append(p.Families, family{Title: title, Rows: rows})
	}
	for _, row := range m.Rows {
		p.Tags = append(p.Tags, row.Tags...)
	}
	slices.Sort(p.Tags)
	p.Tags = slices.Compact(p.Tags)
	return p
}

func (m *matrix) brokers() []broker {
	var brokers []broker
	for _, columns := range groupBy(m.Columns, func(c *column) string { return c.Broker }) {
		b := broker{Name: columns[0].Broker, Title: cmp.Or(columns[0].Title, columns[0].Broker), Targets: columns}
		for _, column := range columns {
			b.Versions = append(b.Versions, versionsOf(column.own(m.Cells))...)
		}
		slices.SortFunc(b.Versions, report.CompareVersions)
		b.Versions = slices.Compact(b.Versions)
		brokers = append(brokers, b)
	}
	return brokers
}

// Heading names the brokers, where the report does.
func (p *page) Heading() string {
	var titles []string
	for _, b := range p.Brokers {
		titles = append(titles, b.Title)
	}
	if len(titles) == 0 || slices.Contains(titles, "") {
		return "What the brokers really did"
	}
	if last := len(titles) - 1; last > 0 {
		titles = []string{strings.Join(titles[:last], ", "), titles[last]}
	}
	return "What " + strings.Join(titles, " and ") + " really did"
}

// Subjects says what ran, and when.
func (p *page) Subjects() []string {
	var subjects []string
	for _, b := range p.Brokers {
		subjects = append(subjects, b.Title+" "+strings.Join(b.Versions, ", "))
	}
	if p.Run != nil {
		subjects = append(subjects, p.Run.Began.UTC().Format("2 January 2006"))
	}
	return subjects
}

// Tone is that of the gravest problem.
func (p *page) Tone() string {
	if len(p.Problems) == 0 {
		return "good"
	}
	return p.Problems[0].Tone()
}

// Span counts the matrix's columns, with that of the scenarios.
func (p *page) Span() int { return len(p.Columns) + 1 }

// BrokerTitle is a broker's name as its makers write it.
func (p *page) BrokerTitle(name string) string {
	if i := slices.IndexFunc(p.Targets, func(t report.Target) bool { return t.Broker == name }); i >= 0 {
		return cmp.Or(p.Targets[i].Title, name)
	}
	return name
}

func describeMachine(machine report.Machine) string {
	words := machine.OS + "/" + machine.Arch + ", " + count(machine.Cores, "core")
	if machine.CPU != "" {
		words += " of " + machine.CPU
	}
	if machine.MemoryBytes > 0 {
		words += fmt.Sprintf(", %.1f GiB", float64(machine.MemoryBytes)/(1<<30))
	}
	return words
}
