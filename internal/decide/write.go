package decide

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/brokerlab/brokerlab/internal/render"
)

// The files of a decision record.
const (
	HTMLFile     = "decision.html"
	MarkdownFile = "decision.md"
	JSONFile     = "decision.json"
)

// undecided is the line that people replace with their choice.
const undecided = "Chosen option: to be filled in by the team."

// CheckFolder refuses a folder that holds a record in which people have filled in their choice.
func CheckFolder(dir string) error {
	path := filepath.Join(dir, MarkdownFile)
	if earlier, err := os.ReadFile(path); err == nil {
		_, outcome, isRecord := strings.Cut(string(earlier), "## Decision Outcome")
		if isRecord && !strings.Contains(outcome, "\n"+undecided) {
			return fmt.Errorf("%s holds a decision, which would be lost; move it, or name another folder", path)
		}
	}
	return nil
}

// WriteFolder writes the record's files, or none if [CheckFolder] refuses.
func (d *Decision) WriteFolder(dir string) error {
	if err := CheckFolder(dir); err != nil {
		return err
	}
	return render.WriteFiles(dir,
		render.File{Name: HTMLFile, Write: d.writeHTML},
		render.File{Name: MarkdownFile, Write: d.writeMarkdown},
		render.File{Name: JSONFile, Write: d.writeJSON})
}

func (d *Decision) writeJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false) // conditions are full of "<" and "&"
	encoder.SetIndent("", "  ")
	return encoder.Encode(d)
}
