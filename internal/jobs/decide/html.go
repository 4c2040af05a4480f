package decide

import (
	_ "embed"
	"html/template"
	"io"
	"strings"

	"github.com/brokerlab/brokerlab/internal/output/render"
)

var (
	//go:embed record.html.tmpl
	pageText string
	//go:embed record.css
	styleText string
)

var page = template.Must(template.New(HTMLFile).Funcs(template.FuncMap{
	"plain":    render.Plain,
	"sentence": sentence,
	// An anchor is escaped already. Behind a "#" in the template, its slashes would be escaped again.
	"fragment": func(anchor string) string { return "#" + anchor },
}).Parse(pageText))

// writeHTML writes a page that needs no other file, and has no script.
func (d *Decision) writeHTML(w io.Writer) error {
	// A browser hashes the text with LF line ends, whatever a checkout on Windows made of them.
	style := strings.ReplaceAll(styleText, "\r\n", "\n")
	return page.Execute(w, struct {
		record
		Style  template.CSS
		Policy string
	}{
		newRecord(d), template.CSS(style),
		"default-src 'none'; style-src " + render.HashSource(style) + "; img-src data:; base-uri 'none'; form-action 'none'",
	})
}
