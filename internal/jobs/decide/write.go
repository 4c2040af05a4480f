package decide

import (
	"encoding/json"
	"errors"
	"io"
	"os"

	"github.com/brokerlab/brokerlab/internal/output/outdir"
)

// The files of a decision record.
const (
	HTMLFile     = "decision.html"
	MarkdownFile = "decision.md"
	JSONFile     = "decision.json"
)

// undecided is the line that people replace with their choice.
const undecided = outdir.Undecided

// CheckFolder refuses a folder in which the record would replace a file of the user's, such as one that has their notes.
func CheckFolder(dir string) error {
	if _, err := os.Stat(dir); errors.Is(err, os.ErrNotExist) { // a call that proves wrong must not have made it
		return nil
	}
	return outdir.Folder{Dir: dir}.Check(HTMLFile, MarkdownFile, JSONFile)
}

// WriteFolder writes the record's files, or none if [CheckFolder] would refuse.
func (d *Decision) WriteFolder(dir string) error {
	return outdir.Folder{Dir: dir}.Write(
		outdir.File{Name: HTMLFile, Write: d.writeHTML},
		outdir.File{Name: MarkdownFile, Write: d.writeMarkdown},
		outdir.File{Name: JSONFile, Write: d.writeJSON})
}

func (d *Decision) writeJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false) // conditions are full of "<" and "&"
	encoder.SetIndent("", "  ")
	return encoder.Encode(d)
}
