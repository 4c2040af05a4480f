package decide

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/template"

	"github.com/brokerlab/brokerlab/internal/render"
)

// The files of a decision record.
const (
	MarkdownFile = "decision.md"
	JSONFile     = "decision.json"
)

// undecided is the line that people replace with their choice.
const undecided = "Chosen option: to be filled in by the team."

//go:embed record.md.tmpl
var recordText string

var record = template.Must(template.New(MarkdownFile).Funcs(template.FuncMap{
	"text":      render.EscapeMarkdown,
	"plain":     render.Plain,
	"code":      codeSpan,
	"join":      strings.Join,
	"undecided": func() string { return undecided },
	"sentence":  func(text string) string { return strings.TrimSuffix(render.EscapeMarkdown(text), ".") + "." },
	"link": func(label any, url string) string { // the label is a string or an Outcome
		text := render.EscapeMarkdown(fmt.Sprint(label))
		if url == "" {
			return text
		}
		return "[" + text + "](" + url + ")"
	},
}).Parse(recordText))

// codeSpan quotes text with more backticks than it has in a row.
func codeSpan(text string) string {
	text, fence := strings.TrimSpace(render.Plain(text)), "`"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	if fence != "`" {
		text = " " + text + " "
	}
	return fence + text + fence
}

// Count returns how many needs have a level.
func (n Needs) Count(level Level) (count int) {
	for _, need := range n.List {
		if need.Level == level {
			count++
		}
	}
	return count
}

// Met returns the needs that the option meets.
func (o Option) Met() []Ruling {
	return slices.DeleteFunc(slices.Clone(o.Needs), func(r Ruling) bool { return r.Outcome != Fits })
}

// Deciding returns the evidence that the outcome rests on: one condition meets a need, but all must fail to miss it.
func (r Ruling) Deciding() []Evidence {
	if r.Outcome == Fits {
		return r.Evidence[:1]
	}
	return r.Evidence
}

// WriteFolder writes the record's files. It does not replace a record in which people have filled in their choice.
func (d *Decision) WriteFolder(dir string) error {
	path := filepath.Join(dir, MarkdownFile)
	if earlier, err := os.ReadFile(path); err == nil {
		if text := string(earlier); strings.Contains(text, "## Decision Outcome") && !strings.Contains(text, undecided) {
			return fmt.Errorf("%s holds a decision, which would be lost; move it, or name another folder", path)
		}
	}
	return render.WriteFiles(dir, render.File{Name: MarkdownFile, Write: d.writeMarkdown}, render.File{Name: JSONFile, Write: d.writeJSON})
}

func (d *Decision) writeMarkdown(w io.Writer) error { return record.Execute(w, d) }

func (d *Decision) writeJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false) // conditions are full of "<" and "&"
	encoder.SetIndent("", "  ")
	return encoder.Encode(d)
}

// WriteSummary prints the ranking, with each need that an option does not meet.
func (d *Decision) WriteSummary(w io.Writer) {
	fmt.Fprintln(w, render.Plain(d.Title))
	for _, option := range d.Targets {
		name := render.Plain(strings.TrimSpace(option.Target + " " + option.Version))
		fmt.Fprintf(w, "\n%d. %s: %s\n", option.Rank, name, option.Outcome)
		for _, ruling := range option.Needs {
			if ruling.Outcome != Fits {
				fmt.Fprintf(w, "   %-7s  %-6s  %s\n", ruling.Outcome, ruling.Level, render.Plain(ruling.Name))
			}
		}
		for _, recipe := range option.Recipes {
			fmt.Fprintf(w, "   takes application code: %s\n", render.Plain(recipe))
		}
	}
}
