package render

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"
	"golang.org/x/term"

	"github.com/brokerlab/brokerlab/internal/output/report"
)

// Widths, in characters.
const (
	pipedWidth  = 160 // fits the log pages of CI systems
	leastWidth  = 40
	brokenID    = 20 // ids stay whole, for copying, unless breaking them here makes the table fit
	leastColumn = 14 // answers in narrower columns are harder to read than a list
)

// fewScenarios is as many as someone would name, and read every answer of.
const fewScenarios = 8

// HowToAccept comes before the entries that would accept a run's changes.
const HowToAccept = "To accept a change, give its reason and put it in the file that --accept names:"

// Terminal prints a report whole if it is small or full is set, and else in brief. Printed whole, it has only
// the counts of a review, as the command that made it lists the findings.
func Terminal(w io.Writer, r *report.Report, full bool) (whole bool) {
	m, out := newMatrix(r), screen{w, max(widthOf(w), leastWidth)}
	whole = full || len(blocksOf(m.Rows)) <= fewScenarios
	if whole {
		printWhole(out, m)
	} else {
		printBrief(out, m)
	}
	return whole
}

func widthOf(w io.Writer) int {
	if file, ok := w.(interface{ Fd() uintptr }); ok {
		if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
			return width
		}
	}
	if width, err := strconv.Atoi(os.Getenv("COLUMNS")); err == nil && width > 0 {
		return width
	}
	return pipedWidth
}

func printWhole(out screen, m *matrix) {
	if len(m.Rows) > 0 {
		out.answers(m)
	}
	out.footnotes(m)
	out.beliefs(m)
	for _, p := range m.problems() {
		if !p.reviewed {
			out.problem(p)
		}
	}
	out.notAsked(m)
	fmt.Fprintln(out, Plain(m.Tally()))
}

// screen prints text that it has made plain.
type screen struct {
	io.Writer
	width int
}

// Paragraph prints text as the terminal report does, wrapped at a width.
func Paragraph(w io.Writer, width int, lead, words string) { screen{w, width}.paragraph(lead, words) }

// paragraph wraps text after a lead, and indents the lines that follow as far.
func (s screen) paragraph(lead, words string) {
	indent := text.StringWidthWithoutEscSequences(lead)
	for line := range strings.SplitSeq(wrap(Plain(words), s.width-indent), "\n") {
		fmt.Fprintln(s, strings.TrimRight(lead+line, " "))
		lead = strings.Repeat(" ", indent)
	}
}

func (s screen) answers(m *matrix) {
	first, least := len("scenario"), leastColumn
	for _, row := range m.Rows {
		first = max(first, text.StringWidthWithoutEscSequences(Plain(row.ID)))
		if len(row.Figures) > 0 {
			first = max(first, brokenID)
		}
	}
	for _, column := range m.Columns {
		least = max(least, text.StringWidthWithoutEscSequences(Plain(column.Name)))
	}
	const frame = len("| ") + len(" |")
	for _, first := range []int{first, min(first, brokenID)} {
		if each := (s.width-first-frame)/len(m.Columns) - len(" | "); each >= least {
			s.table(m, first, each)
			return
		}
	}
	s.list(m)
}

func (s screen) table(m *matrix, first, each int) {
	grid := table.NewWriter()
	grid.SetStyle(table.StyleLight)
	grid.Style().Format.Header = text.FormatDefault
	grid.Style().Options.SeparateRows = true
	header := table.Row{"scenario"}
	for _, column := range m.Columns {
		header = append(header, Plain(column.Name)+"\n"+wrap(Plain(strings.Join(column.Versions, ", ")), each))
	}
	grid.AppendHeader(header)
	for _, row := range m.Rows {
		line := table.Row{wrapID(Plain(row.ID), first)}
		for _, slot := range row.Slots {
			var answers []string
			for _, g := range slot {
				answers = append(answers, wrap(Plain(g.labelled(g.Brief())), each))
			}
			line = append(line, strings.Join(answers, "\n\n"))
		}
		grid.AppendRow(line)
		for _, figure := range row.Figures {
			line := table.Row{"  " + strings.ReplaceAll(wrap(Plain(figure.Title()), first-2), "\n", "\n  ")}
			for _, slot := range figure.Slots {
				var amounts []string
				for _, f := range slot {
					amounts = append(amounts, wrap(Plain(f.String()), each))
				}
				line = append(line, strings.Join(amounts, "\n"))
			}
			grid.AppendRow(line)
		}
	}
	fmt.Fprint(s, grid.Render(), "\n\n")
}

// list stands in for the table on a narrow terminal.
func (s screen) list(m *matrix) {
	build := func(c *column) string { return strings.TrimSpace(c.Title + " " + strings.Join(c.Versions, ", ")) }
	for _, columns := range groupBy(m.Columns, build) {
		var names []string
		for _, column := range columns {
			names = append(names, column.Name)
		}
		s.paragraph("", build(columns[0])+": "+strings.Join(names, ", "))
	}
	for _, row := range m.Rows {
		fmt.Fprint(s, "\n", Plain(row.ID), "\n")
		for _, g := range m.across(row.Cells, sameWords) {
			s.paragraph("  ", g.Label)
			s.paragraph("      ", g.Brief())
		}
		s.figures(m, row)
	}
	fmt.Fprintln(s)
}

func (s screen) figures(m *matrix, r *row) {
	for _, figure := range r.Figures {
		var amounts []string
		for i, slot := range figure.Slots {
			for _, f := range slot {
				amounts = append(amounts, m.Columns[i].Name+" "+f.String())
			}
		}
		s.paragraph("    · ", figure.Title()+": "+strings.Join(amounts, ", "))
	}
}

func (s screen) footnotes(m *matrix) {
	if m.KillsNodes() {
		s.paragraph("", "["+noPowerCut+"] "+report.PowerCut+" "+report.AskAboutPower)
		fmt.Fprintln(s)
	}
}

func (s screen) notAsked(m *matrix) {
	if line := m.NotAsked(); line != "" {
		s.paragraph("", line)
	}
}

// beliefs puts the false ones last, where they stay in sight.
func (s screen) beliefs(m *matrix) {
	if len(m.Beliefs) == 0 {
		return
	}
	wrong, rest := m.partBeliefs()
	fmt.Fprintf(s, "Beliefs: %d of %d turned out false\n", len(wrong), len(m.Beliefs))
	signs := map[string]string{holds: "  ✓ ", isFalse: "  ✗ ", notJudged: "  ? "}
	for _, b := range append(rest, wrong...) {
		s.paragraph(signs[b.ruling()], b.Says)
		for _, t := range b.Trials {
			s.paragraph("      ", t.Row.ID+": "+t.summary())
		}
	}
	fmt.Fprintln(s)
}

func (s screen) problem(p problem) {
	s.paragraph(Plain(strings.ToUpper(p.Kind))+"  ", p.Subject())
	for _, line := range p.Lines { // not wrapped: people copy and search these
		fmt.Fprintln(s, "    "+Plain(line))
	}
	if p.Command() != "" {
		fmt.Fprintln(s, "    repeat with: "+Plain(p.Command()))
	}
	fmt.Fprintln(s)
}

// wrap breaks lines between words, and inside a word only when it is wider than a line.
func wrap(words string, width int) string {
	lines := strings.Split(text.WrapSoft(words, width), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimRight(line, " ")
	}
	return strings.Join(lines, "\n")
}

func wrapID(id string, width int) string {
	if text.StringWidthWithoutEscSequences(id) <= width {
		return id
	}
	return strings.ReplaceAll(wrap(strings.ReplaceAll(id, "-", "- "), width), "- ", "-")
}
