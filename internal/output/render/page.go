package render

import (
	"cmp"
	"fmt"
	"html/template"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/internal/output/report"
)

// page is what the templates read.
type page struct {
	*matrix
	Policy string
	Style  template.CSS
	Script template.JS
	Data   pageData

	Changes      []change
	Findings     []problem // the rest of the review
	Problems     []problem // of the run itself
	Differences  []difference
	FalseBeliefs []*belief
	Families     []family
	Brokers      []broker
	Tags         []string
	Tone         string // of the tally
}

type family struct {
	Title   string
	Blocks  [][]*row
	Beliefs []*belief
}

// blocksOf keeps the rows of a matrix together.
func blocksOf(rows []*row) [][]*row {
	return groupBy(rows, func(r *row) string {
		if r.Sweep != nil {
			return r.Sweep.ID
		}
		return r.ID
	})
}

type broker struct {
	Name, Title string
	Targets     []*column
	Versions    []string
}

// Choices are the versions that the run was asked for. A scenario can pin another.
func (b broker) Choices() []string {
	var versions []string
	for _, column := range b.Targets {
		versions = append(versions, column.Versions...)
	}
	slices.SortFunc(versions, report.CompareVersions)
	return slices.Compact(versions)
}

func newPage(m *matrix) *page {
	p := &page{matrix: m, Changes: m.changes(), Differences: m.differences(), Brokers: m.brokers(), Data: newPageData(m)}
	p.sortProblems(m.unworded())
	familyOf := func(b *belief) string { return b.Trials[0].Row.Family }
	p.FalseBeliefs, _ = m.partBeliefs()
	p.FalseBeliefs = inTurns(p.FalseBeliefs, familyOf)

	families := groupBy(m.Rows, func(r *row) string { return r.Family })
	for _, rows := range families {
		title := cmp.Or(rows[0].FamilyTitle, rows[0].Family)
		if title == "" && len(families) > 1 {
			title = "Other scenarios"
		}
		beliefs := slices.DeleteFunc(slices.Clone(m.Beliefs), func(b *belief) bool { return familyOf(b) != rows[0].Family })
		p.Families = append(p.Families, family{cmp.Or(title, "Scenarios"), blocksOf(rows), beliefs})
	}
	for _, row := range m.Rows {
		p.Tags = append(p.Tags, row.Tags...)
	}
	slices.Sort(p.Tags)
	p.Tags = slices.Compact(p.Tags)
	return p
}

// sortProblems leaves out what the table of changes shows, and finds the tally's tone. That is good only
// where the tally answers the reader's question, and every cell met an expectation or the baseline.
func (p *page) sortProblems(all []problem) {
	p.Tone = "plain"
	vouched := func(c *cell) bool { return c.standing() == "as expected" }
	switch {
	case len(all) > 0:
		p.Tone = all[0].Tone()
	case p.Purpose() == checking, p.Purpose() != upgrading && len(p.Cells) > 0 && every(p.Cells, vouched):
		p.Tone = "good"
	}
	tabled := func(c *cell) bool {
		return slices.ContainsFunc(c.Findings, func(f report.Finding) bool { return f.Old != nil })
	}
	for _, one := range all {
		switch {
		case len(one.Cells) > 0 && every(one.Cells, tabled) && (one.reviewed || one.Kind == "unexpected"):
		case one.reviewed:
			p.Findings = append(p.Findings, one)
		default:
			p.Problems = append(p.Problems, one)
		}
	}
}

func every[T any](items []T, is func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !is(item) })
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

// Heading puts the run's question, or for a baseline its answer.
func (p *page) Heading() string {
	var titles []string
	for _, b := range p.Brokers {
		if p.Purpose() != upgrading || len(b.Choices()) > 1 {
			titles = append(titles, b.Title)
		}
	}
	who := "the brokers"
	if last := len(titles) - 1; last >= 0 && !slices.Contains(titles, "") {
		who = strings.TrimPrefix(strings.Join(titles[:last], ", ")+" and "+titles[last], " and ")
	}
	switch p.Purpose() {
	case checking:
		return p.verdictOnBaseline()
	case upgrading:
		return "What changed between versions of " + who
	case pricing:
		return "What each guarantee costs on " + who
	case breaking:
		return "What " + who + " did in clusters and under faults"
	case comparing:
	}
	return "What " + who + " really did"
}

func (p *page) verdictOnBaseline() string {
	kinds := map[report.FindingKind]int{}
	for _, finding := range p.Review.Findings {
		kinds[finding.Kind]++
	}
	switch untold := kinds[report.Missing] + kinds[report.Edited] + kinds[report.Untold]; {
	case kinds[report.Changed] > 0:
		return Count(kinds[report.Changed], "cell") + " changed from the baseline"
	case untold > 0:
		return Count(untold, "cell") + " could not be compared with the baseline"
	case p.Review.NothingCompared:
		return "No cell could be compared with the baseline"
	case len(p.Gaps()) > 0:
		return Count(len(p.Gaps()), "scenario") + " could not be compared with the baseline"
	case kinds[report.Accepted] > 0:
		return "Nothing changed from the baseline but what was accepted"
	}
	return "Nothing changed from the baseline"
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

// Command repeats the run, and ends as it did.
func (p *page) Command() string { return p.Review.Repeat(p.Run.Command) }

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
	words := machine.OS + "/" + machine.Arch + ", " + Count(machine.Cores, "core")
	if machine.CPU != "" {
		words += " of " + machine.CPU
	}
	if machine.MemoryBytes > 0 {
		words += fmt.Sprintf(", %.1f GiB", float64(machine.MemoryBytes)/(1<<30))
	}
	return words
}

// Crowded says whether the tables have too many columns for a desktop's window. The page's script then measures.
func (p *page) Crowded() bool { return len(p.Columns) > 8 }
