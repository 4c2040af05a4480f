package inspect

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/internal/output/render"
)

const (
	lineWidth = 110
	// Without --full, a terminal gets this many groups of one changed outcome, and this many subjects of one group.
	mostGroups   = 4
	mostSubjects = 4
	// mostNoteLines keeps a file with no problem to ten lines in all.
	mostNoteLines = 5
)

type terminal struct {
	w    io.Writer
	full bool
	said map[[2]string]bool // each subject and fix that has been printed
}

// WriteText prints what differs between variants, the findings of each broker's first, and the fixes that only a later one has.
func (in *Inspection) WriteText(w io.Writer, full bool) {
	t := terminal{w, full, map[[2]string]bool{}}
	for _, d := range in.Differences {
		if d.Same() {
			t.line("", d.Title+", nothing differs.")
		} else {
			t.line("", d.Title+":")
		}
		t.findings("new ", d.NewGroups())
		t.groups("", d.OutcomeGroups())
		t.groups("no longer ", d.GoneGroups())
		fmt.Fprintln(w)
	}
	for i, v := range in.Variants {
		t.line("", v.Name()+": "+v.Tally()+".")
		compared := slices.ContainsFunc(in.Differences, func(d Difference) bool { return d.To == Side{v.Broker, v.Version, v.As} })
		switch {
		case full || !compared:
			t.findings("", v.Groups())
			t.remarks(v)
		default:
			t.groups("", slices.DeleteFunc(v.Groups(), func(g *Group) bool {
				return g.Level != Problem || g.Fix == "" || t.said[[2]string{g.Subject, g.Fix}]
			}))
			t.untold(v)
		}
		if i < len(in.Variants)-1 {
			fmt.Fprintln(w)
		}
	}
}

func (t terminal) line(indent, words string) {
	if words != "" {
		render.Paragraph(t.w, lineWidth, indent, words)
	}
}

// findings prints problems whole, and notes in a line for each kind.
func (t terminal) findings(prefix string, groups []*Group) {
	firstNote := slices.IndexFunc(groups, func(g *Group) bool { return g.Level == Note })
	if t.full || firstNote < 0 {
		t.groups(prefix, groups)
		return
	}
	t.groups(prefix, groups[:firstNote])
	if firstNote > 0 {
		fmt.Fprintln(t.w)
	}
	var kinds []Kind
	subjects := map[Kind][]string{}
	for _, g := range groups[firstNote:] {
		if subjects[g.Kind] == nil {
			kinds = append(kinds, g.Kind)
		}
		subjects[g.Kind] = append(subjects[g.Kind], g.Subjects...)
	}
	for i, kind := range kinds {
		if i == mostNoteLines-1 && len(kinds) > mostNoteLines {
			var rest []string
			for _, kind := range kinds[i:] {
				rest = append(rest, fmt.Sprintf("%s (%d)", kind, len(subjects[kind])))
			}
			t.oneLine(prefix + "notes, which --full prints: " + strings.Join(rest, ", "))
			return
		}
		line := fmt.Sprintf("%snote, %s (%s): ", prefix, kind, gists[kind])
		names := fmt.Sprintf("%d, which --full names", len(subjects[kind]))
		for most := 1; most <= mostSubjects; most++ {
			if some := few(subjects[kind], most); len(line+some) <= lineWidth-2 {
				names = some
			}
		}
		t.oneLine(line + names)
	}
}

// gists say in a few words what a note of each kind means.
var gists = map[Kind]string{
	DeadLettersLost: "with some keys or waits", PolicyIgnored: "on queues that the lab made", Volatile: "emptied by a restart",
	Deleted: "when idle", Fills: "then refuses dead letters", Copied: "a dead letter enters several queues",
	Stuck: "kept, and not delivered", Endless: "a bad message never stops", Dropped: "on a reject or at a limit",
	Unroutable: "a publish may reach no queue", Unreachable: "fed only by its name",
}

// oneLine cuts what does not fit.
func (t terminal) oneLine(words string) {
	line := []rune("  " + render.Plain(words))
	if len(line) > lineWidth {
		line = append(line[:lineWidth-1], '…')
	}
	fmt.Fprintln(t.w, string(line))
}

// groups prints a piece of advice once, after the last of the neighbouring groups that have it.
func (t terminal) groups(prefix string, groups []*Group) {
	shown, hidden, advice := map[Kind]int{}, map[Kind]int{}, ""
	groups = slices.Clone(groups)
	groups = slices.DeleteFunc(groups, func(g *Group) bool {
		shown[g.Kind]++
		if !t.full && g.Level != Problem && shown[g.Kind] > mostGroups {
			hidden[g.Kind] += len(g.Subjects)
		}
		return hidden[g.Kind] > 0
	})
	for i, g := range groups {
		for _, subject := range g.Subjects {
			t.said[[2]string{subject, g.Fix}] = true
		}
		subjects := few(g.Subjects, mostSubjects)
		if t.full {
			subjects = few(g.Subjects, len(g.Subjects))
		}
		if g.advice() != "" && g.advice() != advice {
			fmt.Fprintln(t.w)
		}
		level := ""
		if g.Level == Note {
			level = "note, "
		}
		t.line("  ", fmt.Sprintf("%s%s%s: %s%s", prefix, level, g.Kind, subjects, g.Where()))
		t.line("      ", g.Text)
		last := i == len(groups)-1 || groups[i+1].Kind != g.Kind
		advice = g.advice()
		if last || groups[i+1].advice() != advice {
			t.line("      ", advice)
		}
		if last && hidden[g.Kind] > 0 {
			t.line("  ", fmt.Sprintf("%s%s: %d more, which --full prints", prefix, g.Kind, hidden[g.Kind]))
		}
	}
}

// untold prints a cell that did not end whole, as it has the reason.
func (t terminal) untold(v *Variant) {
	switch {
	case t.full || v.cutShort:
		for _, why := range v.Untold {
			t.line("  ", "Not tried: "+why)
		}
	case len(v.Untold) > 1:
		t.oneLine(fmt.Sprintf("Not tried (1 of %d): %s", len(v.Untold), v.Untold[0]))
	case len(v.Untold) == 1:
		t.oneLine("Not tried: " + v.Untold[0])
	}
}

// remarks prints what the result does not cover, and what it rests on.
func (t terminal) remarks(v *Variant) {
	t.untold(v)
	if t.full {
		if len(v.LeftOut) > 0 {
			t.line("  ", "Left out: "+strings.Join(v.LeftOut, "; ")+".")
		}
		t.line("  ", strings.Join(v.Changed, " "))
		return
	}
	if len(v.LeftOut) > 0 {
		t.oneLine("Left out: " + strings.Join(v.LeftOut, "; ") + ".")
	}
	if len(v.Changed) > 0 {
		t.oneLine("--full has " + render.Count(len(v.Changed), "remark") + " on what the lab scaled, assumed or guessed.")
	}
}
