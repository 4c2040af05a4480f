package inspect

import (
	"fmt"
	"iter"
	"slices"
)

// Difference is what changes from one variant to another: at the next version, or when its queues are converted.
type Difference struct {
	From     Side      `json:"from"`
	To       Side      `json:"to"`
	New      []Finding `json:"new_findings"`
	Gone     []Finding `json:"gone_findings"`
	Outcomes []Change  `json:"outcomes"`

	Title string `json:"-"`
}

// Side names a variant.
type Side struct {
	Broker  string  `json:"broker"`
	Version string  `json:"version"`
	As      *string `json:"as"`
}

// Change is an outcome that differs.
type Change struct {
	Vhost string      `json:"vhost"`
	Queue string      `json:"queue"`
	Trial string      `json:"trial"`
	Was   FateSummary `json:"was"`
	Now   FateSummary `json:"now"`
}

// successions pairs each variant with the one before it, where a converted one follows the one that it was made from.
func successions(variants []*Variant) iter.Seq2[*Variant, *Variant] {
	return func(yield func(earlier, later *Variant) bool) {
		var plain *Variant
		for _, v := range variants {
			if plain != nil && plain.Broker == v.Broker && !plain.cutShort && !v.cutShort && !yield(plain, v) {
				return
			}
			if v.As == nil {
				plain = v
			}
		}
	}
}

func differences(variants []*Variant) []Difference {
	all := []Difference{}
	for earlier, later := range successions(variants) {
		all = append(all, between(earlier, later))
	}
	return all
}

func between(a, b *Variant) Difference {
	d := Difference{
		From: Side{a.Broker, a.Version, a.As}, To: Side{b.Broker, b.Version, b.As}, Title: fmt.Sprintf("From %s to %s", a.Name(), b.Name()),
		New: lacking(b.Findings, a.Findings, true), Gone: lacking(a.Findings, b.Findings, false), Outcomes: []Change{},
	}
	// A loop that a loss has ended is not mended.
	losing := map[[2]string]bool{}
	for _, f := range d.New {
		losing[[2]string{f.Vhost, f.Subject}] = losing[[2]string{f.Vhost, f.Subject}] || f.newLoss
	}
	d.Gone = slices.DeleteFunc(d.Gone, func(f Finding) bool { return losing[[2]string{f.Vhost, f.Subject}] })
	now := map[[2]string]Queue{}
	for _, q := range b.Queues {
		now[[2]string{q.Vhost, q.Name}] = q
	}
	// What is said of a queue that is no longer there has not been mended.
	for _, q := range a.Queues {
		other, still := now[[2]string{q.Vhost, q.Name}]
		if !still {
			d.Gone = slices.DeleteFunc(d.Gone, func(f Finding) bool { return f.Vhost == q.Vhost && f.Subject == q.Name })
			continue
		}
		for i, was := range q.Outcomes() {
			if is := other.Outcomes()[i]; is.String() != was.String() {
				d.Outcomes = append(d.Outcomes, Change{q.Vhost, q.Name, outcomeNames[i], was, is})
			}
		}
	}
	return d
}

// lacking lists the findings of which the others have none of that kind on that subject. With worse, it also lists
// those that tell of a new loss, or that were only notes.
func lacking(these, others []Finding, worse bool) []Finding {
	levels := map[[3]string]Level{}
	for _, f := range others {
		levels[[3]string{string(f.Kind), f.Vhost, f.Subject}] = f.Level
	}
	return slices.DeleteFunc(append([]Finding{}, these...), func(f Finding) bool {
		was := levels[[3]string{string(f.Kind), f.Vhost, f.Subject}]
		isWorse := f.newLoss || was == Note && f.Level == Problem
		return was != "" && (!worse || !isWorse)
	})
}

// Same reports whether nothing differs.
func (d Difference) Same() bool { return len(d.New)+len(d.Gone)+len(d.Outcomes) == 0 }
