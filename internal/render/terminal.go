package render

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"
	"golang.org/x/term"

	"github.com/brokerlab/brokerlab/internal/report"
)

// Widths, in characters.
const (
	pipedWidth  = 160 // fits the log pages of CI systems
	leastWidth  = 40
	brokenID    = 20 // ids stay whole, for copying, unless breaking them here makes the table fit
	leastColumn = 14 // answers in narrower columns are harder to read than a list
)

// Terminal prints the answers, the beliefs, what went wrong and a tally. Of a review it prints only the
// counts, as the command that made it lists the findings.
func Terminal(w io.Writer, r *report.Report) { printReport(w, r, widthOf(w)) }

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

func printReport(w io.Writer, r *report.Report, width int) {
	m, out := newMatrix(r), screen{w, max(width, leastWidth)}
	if len(m.Rows) > 0 {
		out.answers(m)
	}
	out.beliefs(m)
	out.problems(m)
	fmt.Fprintln(w, m.Tally())
}

// screen prints text that it has made plain.
type screen struct {
	io.Writer
	width int
}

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
		for _, slot := range m.arrange(row.Cells, (*cell).Brief) {
			var answers []string
			for _, g := range slot {
				answers = append(answers, wrap(Plain(g.labelled(g.Brief())), each))
			}
			line = append(line, strings.Join(answers, "\n\n"))
		}
		grid.AppendRow(line)
	}
	fmt.Fprint(s, grid.Render(), "\n\n")
}

// list stands in for the table on a narrow terminal.
func (s screen) list(m *matrix) {
	for _, column := range m.Columns {
		s.paragraph("", column.Name+" "+strings.Join(column.Versions, ", "))
	}
	for _, row := range m.Rows {
		fmt.Fprint(s, "\n", Plain(row.ID), "\n")
		for _, g := range m.across(row.Cells, (*cell).Brief) {
			s.paragraph("  ", g.Label)
			s.paragraph("      ", g.Brief())
		}
	}
	fmt.Fprintln(s)
}

// beliefs puts the false ones last, where they stay in sight.
func (s screen) beliefs(m *matrix) {
	all, wrong := m.beliefs()
	if len(all) == 0 {
		return
	}
	fmt.Fprintf(s, "Beliefs: %d of %d turned out false\n", len(wrong), len(all))
	signs := map[string]string{holds: "  ✓ ", isFalse: "  ✗ ", notJudged: "  ? "}
	for _, b := range append(slices.DeleteFunc(all, (*belief).False), wrong...) {
		s.paragraph(signs[b.Ruling(b.Groups[0])], b.Says)
		s.paragraph("      ", b.Row.ID+": "+b.summary())
	}
	fmt.Fprintln(s)
}

func (s screen) problems(m *matrix) {
	for _, p := range m.problems() {
		if p.reviewed {
			continue
		}
		s.paragraph(strings.ToUpper(p.Kind)+"  ", p.Subject())
		for _, line := range p.Lines { // not wrapped: people copy and search these
			fmt.Fprintln(s, "    "+Plain(line))
		}
		if p.Command() != "" {
			fmt.Fprintln(s, "    repeat with: "+Plain(p.Command()))
		}
		fmt.Fprintln(s)
	}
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
