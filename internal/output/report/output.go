package report

import (
	"strings"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

// Output returns the notes that hold the output of a user's programs. Each is a heading, and then lines.
func (e *Evidence) Output() (notes []string) {
	if e == nil {
		return nil
	}
	for _, note := range e.Notes {
		if strings.HasPrefix(note, facts.OutputNote) {
			notes = append(notes, note)
		}
	}
	return notes
}

// OutputLines returns what the programs have printed, without the headings.
func (e *Evidence) OutputLines() (lines []string) {
	for _, note := range e.Output() {
		lines = append(lines, strings.Split(note, "\n")[1:]...)
	}
	return lines
}
