package render

import (
	"fmt"
	"io"
	"strings"

	"github.com/brokerlab/brokerlab/internal/output/report"
)

// maxSection keeps the summary's four sections under the 1 MiB that GitHub takes for a job summary.
const maxSection = 240 << 10

// writeMarkdown writes a summary for a CI job or a pull request: problems in the open, the rest folded.
func writeMarkdown(w io.Writer, m *matrix) error {
	var out strings.Builder
	if m.Verdicts != nil {
		out.WriteString(m.Verdicts.Markdown)
	} else {
		fmt.Fprintf(&out, "## brokerlab\n\n%s\n\n", EscapeMarkdown(m.Tally()))
	}

	if line := m.NotAsked(); line != "" {
		fmt.Fprintf(&out, "%s\n\n", EscapeMarkdown(line))
	}

	var problems []string
	for _, p := range m.unworded() {
		problems = append(problems, markdownProblem(p))
	}
	if len(problems) > 0 {
		fmt.Fprintf(&out, "### Look at these first\n\n%s\n", bounded(problems))
	}

	if m.Review != nil && m.Review.ToAccept != "" {
		var lines []string
		for _, line := range plainLines(m.Review.ToAccept) {
			lines = append(lines, "    "+line+"\n") // nothing in an indented block can end it
		}
		fmt.Fprintf(&out, "%s\n\n%s\n", EscapeMarkdown(HowToAccept), bounded(lines))
	}
	if m.KillsNodes() {
		fmt.Fprintf(&out, "%s\n\n", EscapeMarkdown("["+noPowerCut+"] "+report.PowerCut+" "+report.AskAboutPower))
	}

	if wrong, rest := m.partBeliefs(); len(m.Beliefs) > 0 {
		lines := []string{tableRow("belief", "scenario", "ruling"), tableRule(3)}
		for _, b := range append(wrong, rest...) {
			says := b.Says
			for _, t := range b.Trials {
				lines, says = append(lines, tableRow(EscapeMarkdown(says), EscapeMarkdown(t.Row.ID), EscapeMarkdown(t.summary()))), ""
			}
		}
		fold(&out, fmt.Sprintf("Beliefs: %d of %d turned out false", len(wrong), len(m.Beliefs)), lines)
	}
	if len(m.Rows) > 0 && m.Verdicts == nil {
		fold(&out, fmt.Sprintf("Answers: the targets differ in %d of %s", len(m.differing()), Count(len(m.Rows), "scenario")), markdownMatrix(m))
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func markdownProblem(p problem) string {
	item := fmt.Sprintf("- **%s** %s\n", EscapeMarkdown(p.Kind), EscapeMarkdown(p.Subject()))
	for _, line := range p.Lines {
		if strings.TrimSpace(line) != "" {
			item += "  - " + EscapeMarkdown(line) + "\n"
		}
	}
	if p.Command() != "" {
		item += "  - repeat with: " + EscapeMarkdown(p.Command()) + "\n"
	}
	return item
}

func markdownMatrix(m *matrix) []string {
	header := []string{"scenario"}
	for _, column := range m.Columns {
		header = append(header, EscapeMarkdown(column.Name+" "+strings.Join(column.Versions, ", ")))
	}
	lines := []string{tableRow(header...), tableRule(len(header))}
	for _, row := range m.Rows {
		line := []string{EscapeMarkdown(row.ID)}
		for _, slot := range row.Slots {
			var answers []string
			for _, g := range slot {
				answers = append(answers, EscapeMarkdown(g.labelled(g.Brief())))
			}
			line = append(line, strings.Join(answers, "<br>"))
		}
		lines = append(lines, tableRow(line...))
	}
	return lines
}

func tableRow(texts ...string) string { return "| " + strings.Join(texts, " | ") + " |\n" }

func tableRule(columns int) string { return strings.Repeat("|---", columns) + "|\n" }

func fold(out *strings.Builder, title string, lines []string) {
	fmt.Fprintf(out, "<details><summary>%s</summary>\n\n%s\n</details>\n\n", title, bounded(lines))
}

func bounded(items []string) string {
	var text strings.Builder
	for i, item := range items {
		if text.Len()+len(item) > maxSection {
			fmt.Fprintf(&text, "\n%d more are in %s.\n", len(items)-i, HTMLFile)
			break
		}
		text.WriteString(item)
	}
	return text.String()
}
