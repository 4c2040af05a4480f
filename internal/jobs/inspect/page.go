package inspect

import (
	_ "embed"
	"encoding/json"
	"html/template"
	"io"
	"strings"

	"github.com/brokerlab/brokerlab/internal/output/outdir"
	"github.com/brokerlab/brokerlab/internal/output/render"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

// JSONFile is the inspection's file in an output folder.
const JSONFile = "topology.json"

var (
	//go:embed topology.html.tmpl
	sectionText string
	//go:embed topology.css
	style string
	//go:embed topology.js
	script string
	//go:embed dagre/dagre.min.js
	dagre string
	//go:embed dagre/LICENSE
	dagreLicence string
)

var section = template.Must(template.New("topology").Funcs(template.FuncMap{
	"plain": render.Plain,
	// An anchor is escaped already. Behind a "#" in the template, its slashes would be escaped again.
	"link":  func(anchor string) string { return "#" + anchor },
	"first": func(names []string) []string { return names[:min(len(names), mostNames)] },
	"rest":  func(names []string) []string { return names[min(len(names), mostNames):] },
	"gist":  func(kind Kind) string { return gists[kind] },
	"few":   func(names []string) string { return few(names, mostSubjects) },
}).Parse(sectionText))

// mostNames is how many subjects a finding shows before it folds the rest.
const mostNames = 8

// page is what the template shows.
type page struct {
	Call
	Failed, Untried string
	Differences     []shownDifference
	Variants        []shownVariant
}

// Trials heads the table's columns.
func (*page) Trials() []string {
	return []string{"Rejected", "Always given back", "Expired", "Overflow", "Restart"}
}

type shownDifference struct {
	Difference
	Brought []shownKind
}

type shownVariant struct {
	*Variant
	Problems []shownKind
	Notes    []shownNotes
	Diagrams []*diagram
	Rows     []shownRow
}

// shownKind is the findings of one kind. The page folds the later groups, so that one kind cannot bury the others.
type shownKind struct{ Shown, Folded []shownGroup }

// shownNotes is the notes of one kind.
type shownNotes struct {
	Kind     Kind
	Subjects []string
	Groups   []shownGroup
}

type shownGroup struct {
	*Group
	Tone     string
	Journeys []shownJourney
}

type shownJourney struct {
	Subject string
	Hops    []hop
}

type shownRow struct {
	Queue
	Cells []shownOutcome
}

type shownOutcome struct {
	FateSummary
	Loss string // that the outcome does not show
}

// tone says how loud a finding is shown.
func (f Finding) tone() string {
	if f.Level == Note {
		return ""
	}
	return f.Kind.Tone()
}

// vhostJourneys has the journeys of each vhost of a variant.
type vhostJourneys map[string]*journeys

func (all vhostJourneys) groups(findings []Finding) (groups []shownGroup) {
	each := map[[3]string]Finding{}
	for _, f := range findings {
		each[[3]string{string(f.Kind), f.Vhost, f.Subject}] = f
	}
	for _, g := range groupsOf(findings) {
		shown := shownGroup{Group: g, Tone: g.tone()}
		for _, subject := range g.Subjects {
			if hops := all[g.Vhost].of(each[[3]string{string(g.Kind), g.Vhost, subject}]); hops != nil {
				shown.Journeys = append(shown.Journeys, shownJourney{subject, hops})
			}
		}
		groups = append(groups, shown)
	}
	return groups
}

func (all vhostJourneys) kinds(findings []Finding) (kinds []shownKind) {
	const mostShown = 5
	for _, ofKind := range byKinds(findings) {
		groups := all.groups(ofKind)
		cut := min(len(groups), mostShown)
		kinds = append(kinds, shownKind{groups[:cut], groups[cut:]})
	}
	return kinds
}

func (p *page) add(v *Variant, differences []Difference) {
	shown, all := shownVariant{Variant: v}, vhostJourneys{}
	for _, h := range v.vhosts {
		w := journeysOf(h)
		all[h.Loaded.Vhost] = w
		if len(h.Queues)+len(h.Destinations) > 0 {
			shown.Diagrams = append(shown.Diagrams, w.diagram(v.Findings))
		}
	}
	problems, notes := byLevel(v.Findings)
	shown.Problems = all.kinds(problems)
	for _, ofKind := range byKinds(notes) {
		shown.Notes = append(shown.Notes, shownNotes{ofKind[0].Kind, subjectsOf(ofKind), all.groups(ofKind)})
	}
	for _, q := range v.Queues {
		row := shownRow{Queue: q}
		for i, outcome := range q.Outcomes() {
			row.Cells = append(row.Cells, shownOutcome{outcome, all[q.Vhost].lossAhead(q.Name, outcomeNames[i])})
		}
		shown.Rows = append(shown.Rows, row)
	}
	p.Variants = append(p.Variants, shown)
	for _, d := range differences {
		if d.To == (Side{v.Broker, v.Version, v.As}) {
			p.Differences = append(p.Differences, shownDifference{d, all.kinds(d.New)})
		}
	}
}

// Lead returns what the inspection adds to the folder of the report that it was read from.
func (in *Inspection) Lead(r *report.Report, call Call) (*render.Lead, error) {
	p := &page{Call: call}
	p.Failed, p.Untried = in.Gate(call.FailOn)
	for _, v := range in.Variants {
		p.add(v, in.Differences)
	}
	var html strings.Builder
	err := section.Execute(&html, p)
	return &render.Lead{
		Heading:  "Where your messages really go",
		HTML:     template.HTML(html.String()), // the template has escaped it
		Style:    style,
		Script:   "{\n/* dagre\n" + dagreLicence + "*/\n" + dagre + "\n" + script + "}\n", // a block keeps its names from the page's
		Verdicts: in.verdicts(r, call),
		Files:    []outdir.File{{Name: JSONFile, Write: in.writeJSON}},
	}, err
}

func (in *Inspection) writeJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false) // subjects are full of ">"
	encoder.SetIndent("", " ")
	return encoder.Encode(in)
}
