package render

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/text"
)

const (
	briefLines   = 56 // with the command's own last lines, a run ends within 60
	problemLines = 5  // of one problem
)

// printBrief prints what the run was made to find out, what needs a look, and the tally. It shares out the
// lines in the reverse order.
func printBrief(out screen, m *matrix) {
	end := out.draft(func(s screen) {
		s.footnotes(m)
		if wrong, _ := m.partBeliefs(); len(m.Beliefs) > 0 {
			s.paragraph("", fmt.Sprintf("Beliefs: %d of %d turned out false. --full prints them, and every answer.", len(wrong), len(m.Beliefs)))
		} else {
			s.paragraph("", "--full prints every answer.")
		}
		s.notAsked(m)
		s.paragraph("", m.Tally())
	})
	room := briefLines - out.height(end)

	var toAccept string
	if m.Review != nil && m.Review.ToAccept != "" {
		toAccept = out.draft(func(s screen) {
			s.paragraph("", HowToAccept)
			fmt.Fprint(s, "\n", strings.Join(plainLines(m.Review.ToAccept), "\n"), "\n\n")
		})
		if out.height(toAccept) > room/2 {
			toAccept = out.draft(func(s screen) { s.paragraph("", "The entries that accept the changes are in the page, and in --full.") }) + "\n"
		}
	}
	room -= out.height(toAccept)

	var problems []string
	for _, p := range m.problems() {
		if len(p.Lines) > problemLines {
			p.Lines = append(slices.Clone(p.Lines[:problemLines-1]), "…")
		}
		problems = append(problems, out.draft(func(s screen) { s.problem(p) }))
	}
	look := out.fit("", problems, room)
	title, items := out.lead(m)
	fmt.Fprint(out, out.fit(title, items, room-out.height(look)), look, toAccept, end)
}

// lead lists the answers to the run's question, the plainest first.
func (s screen) lead(m *matrix) (title string, items []string) {
	item := func(heading string, body func(screen)) {
		items = append(items, s.draft(func(s screen) {
			s.paragraph("  ", heading)
			body(s)
		}))
	}
	groups := func(list []*group) func(screen) {
		return func(s screen) {
			for _, g := range list {
				s.paragraph("      ", g.labelled(g.Brief()))
			}
		}
	}
	switch m.Purpose() {
	case checking:
	case upgrading:
		upgrades := m.upgrades()
		for _, u := range inTurns(upgrades, func(u upgrade) string { return u.ID }) {
			item(u.ID+" on "+u.Target+": "+u.asks(), groups(u.Stages))
		}
		return "What changed between versions: " + Count(len(upgrades), "answer"), items
	case pricing, breaking:
		rows := slices.Clone(m.Rows)
		slices.SortStableFunc(rows, func(a, b *row) int { return len(b.Figures) - len(a.Figures) })
		for _, r := range rows {
			item(r.ID+": "+r.asks(), func(s screen) {
				groups(m.across(r.Cells, sameWords))(s)
				s.figures(m, r)
			})
		}
		return "What was measured", items
	case comparing:
		for _, d := range m.differences() {
			item(d.ID+": "+d.asks(), groups(d.Sides))
		}
		return fmt.Sprintf("Where the targets differ: %d of %s", len(items), Count(len(m.Rows), "scenario")), items
	}
	return "", nil
}

// asks is what the row's answers are answers to.
func (r *row) asks() string { return cmp.Or(r.Question, r.Title) }

func (s screen) draft(write func(screen)) string {
	var out bytes.Buffer
	write(screen{&out, s.width})
	return out.String()
}

// height counts the lines that a terminal needs for some text.
func (s screen) height(printed string) (lines int) {
	for line := range strings.Lines(printed) {
		lines += 1 + max(text.StringWidthWithoutEscSequences(strings.TrimSuffix(line, "\n"))-1, 0)/s.width
	}
	return lines
}

// fit takes items from the start for as long as there is room, and counts the rest.
func (s screen) fit(title string, items []string, room int) string {
	const closing = 2 // the count, and a blank line
	fitted := ""
	if title != "" {
		fitted = s.draft(func(s screen) { s.paragraph("", title) })
	}
	if s.height(fitted)+closing > room || title == "" && len(items) == 0 {
		return ""
	}
	for i, item := range items {
		if s.height(fitted+item)+closing > room {
			fitted += fmt.Sprintf("  … and %d more\n", len(items)-i)
			break
		}
		fitted += item
	}
	return strings.TrimRight(fitted, "\n") + "\n\n"
}
