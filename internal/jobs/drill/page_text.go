package drill

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/brokerlab/brokerlab/internal/output/render"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

// The bounds on what JUnit and the summary say of one drill. The page has the rest.
const (
	listedNumbers   = 40
	quotedTimelines = 3
)

// markdown is the top of summary.md.
func (s *sheet) markdown() string {
	var out strings.Builder
	fmt.Fprintf(&out, "## %s\n\nbrokerlab drill on %s\n\n| drill | result | what happened | lost |\n|---|---|---|---|\n",
		s.Heading(), render.EscapeMarkdown(strings.Join(s.Brokers, ", ")))
	for _, r := range s.Rows {
		word := r.Standing.Word
		if r.Troubled() {
			word = "**" + word + "**"
		}
		fmt.Fprintf(&out, "| %s | %s | %s | %s |\n", render.EscapeMarkdown(r.Name), word, render.EscapeMarkdown(r.Sentence), listNumbers(r.Lost))
	}
	out.WriteString("\n")
	for _, r := range s.Troubled() {
		if lines := r.timelines(); lines != nil {
			// Nothing in an indented block can end it.
			fmt.Fprintf(&out, "### %s\n\n    %s\n\n", render.EscapeMarkdown(r.Name), strings.Join(lines, "\n    "))
		}
	}
	return out.String()
}

// verdictOf words a drill for JUnit.
func (s *sheet) verdictOf(cell *report.Result) (verdict string, evidence []string) {
	r := s.Rows[slices.IndexFunc(s.Rows, func(r *row) bool { return r.Anchor() == cell.Anchor() })]
	if r.Lost != nil {
		evidence = append(evidence, "Lost: "+listNumbers(r.Lost))
	}
	evidence = append(evidence, r.timelines()...)
	if r.Output != nil {
		evidence = append(evidence, "Its output:")
	}
	for _, line := range r.Output {
		evidence = append(evidence, "  "+line)
	}
	return r.Sentence, evidence
}

func (r *row) timelines() (lines []string) {
	told := r.Told()
	for i, m := range told {
		if i == quotedTimelines {
			return append(lines, fmt.Sprintf("%s has the timelines of %d more.", render.HTMLFile, len(told)-i))
		}
		lines = append(lines, m.Title()+":")
		for _, line := range m.Lines {
			if line.LeftOut > 0 {
				lines = append(lines, fmt.Sprintf("%10s  %s left out", "…", render.Count(line.LeftOut, "event")))
			}
			lines = append(lines, fmt.Sprintf("%10s  %s", seconds(line.At), render.Plain(line.Text)))
		}
	}
	return lines
}

// Title heads the message's timeline.
func (m message) Title() string {
	if m.Lost {
		return fmt.Sprintf("Message %d, lost", m.N)
	}
	return fmt.Sprint("Message ", m.N)
}

func listNumbers(messages []message) string {
	var numbers []string
	for i, m := range messages {
		if i == listedNumbers {
			return fmt.Sprintf("%s and %d more", strings.Join(numbers, ", "), len(messages)-i)
		}
		numbers = append(numbers, strconv.Itoa(m.N))
	}
	return strings.Join(numbers, ", ")
}
