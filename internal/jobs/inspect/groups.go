package inspect

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/brokerlab/brokerlab/internal/output/render"
)

// Group is findings, or changed outcomes, that differ in their subject alone.
type Group struct {
	Finding  // the first
	Subjects []string
}

func groupsOf(findings []Finding) (groups []*Group) {
	known := map[[7]string]*Group{}
	for _, f := range findings {
		alike := [...]string{string(f.Kind), string(f.Level), f.Vhost, f.Text, f.Fix, f.Choice, f.Cell}
		if known[alike] == nil {
			known[alike] = &Group{Finding: f}
			groups = append(groups, known[alike])
		}
		known[alike].Subjects = append(known[alike].Subjects, f.Subject)
	}
	return groups
}

// Groups returns the findings for a person.
func (v *Variant) Groups() []*Group { return groupsOf(v.Findings) }

// NewGroups is [Variant.Groups] for what a difference brings.
func (d Difference) NewGroups() []*Group { return groupsOf(d.New) }

// GoneGroups has one group for each kind that a difference takes away.
func (d Difference) GoneGroups() []*Group {
	bare := make([]Finding, len(d.Gone))
	for i, f := range d.Gone {
		bare[i] = Finding{Kind: f.Kind, Vhost: f.Vhost, Subject: f.Subject}
	}
	return groupsOf(bare)
}

// OutcomeGroups words the outcomes that changed.
func (d Difference) OutcomeGroups() []*Group {
	worded := make([]Finding, len(d.Outcomes))
	for i, c := range d.Outcomes {
		worded[i] = Finding{Kind: Kind(c.Trial), Vhost: c.Vhost, Subject: c.Queue, Text: fmt.Sprintf("was %s; now %s", c.Was, c.Now), Cell: c.Now.Cell}
	}
	return groupsOf(worded)
}

// Where names a group's vhost, unless that is the default one.
func (g *Group) Where() string {
	if cmp.Or(g.Vhost, "/") == "/" {
		return ""
	}
	return " in the vhost " + g.Vhost
}

// Tone says how loud a finding is shown.
func (k Kind) Tone() string {
	if slices.Index(Kinds, k) < slices.Index(Kinds, Endless) {
		return "bad"
	}
	return "warn"
}

// Tally sums a variant up in a few words.
func (v *Variant) Tally() string {
	tally := render.Count(len(v.Queues), "queue") + ", "
	if len(v.vhosts) > 1 {
		tally = fmt.Sprintf("%s in %d vhosts, ", render.Count(len(v.Queues), "queue"), len(v.vhosts))
	}
	problems := len(slices.DeleteFunc(slices.Clone(v.Findings), func(f Finding) bool { return f.Level != Problem }))
	switch {
	case problems > 0:
		tally += render.Count(problems, "problem")
	case v.Untold != nil:
		tally += "no problem in what could be tried"
	default:
		tally += "no problem"
	}
	if notes := len(v.Findings) - problems; notes > 0 {
		tally += ", " + render.Count(notes, "note")
	}
	return tally
}
