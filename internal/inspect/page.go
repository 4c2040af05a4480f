package inspect

import (
	_ "embed"
	"encoding/json"
	"html/template"
	"io"
	"strings"

	"github.com/brokerlab/brokerlab/internal/outdir"
	"github.com/brokerlab/brokerlab/internal/render"
)

// JSONFile is the inspection's file in an output folder.
const JSONFile = "topology.json"

var (
	//go:embed topology.html.tmpl
	sectionText string
	//go:embed topology.css
	style string
	//go:embed topology.js
	script string
	//go:embed dagre/dagre.min.js
	dagre string
	//go:embed dagre/LICENSE
	dagreLicence string
)

var section = template.Must(template.New("topology").Funcs(template.FuncMap{
	"plain": render.Plain,
	// An anchor is escaped already. Behind a "#" in the template, its slashes would be escaped again.
	"link":     func(anchor string) string { return "#" + anchor },
	"diagrams": (*Variant).diagrams,
	"first":    func(names []string) []string { return names[:min(len(names), 12)] },
	"byKind":   byKind,
	"rest":     func(names []string) []string { return names[min(len(names), 12):] },
}).Parse(sectionText))

func (v *Variant) diagrams() (all []*diagram) {
	for _, h := range v.vhosts {
		if len(h.Queues)+len(h.Entrances) > 0 {
			all = append(all, h.diagram(v.Findings))
		}
	}
	return all
}

// Lead returns what the inspection adds to a report's folder.
func (in *Inspection) Lead() (*render.Lead, error) {
	var html strings.Builder
	err := section.Execute(&html, in)
	return &render.Lead{
		Heading: "Where your messages really go",
		HTML:    template.HTML(html.String()), // the template has escaped it
		Style:   style,
		Script:  "{\n/* dagre\n" + dagreLicence + "*/\n" + dagre + "\n" + script + "}\n", // a block keeps its names from the page's
		Files:   []outdir.File{{Name: JSONFile, Write: in.writeJSON}},
	}, err
}

func (in *Inspection) writeJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false) // subjects are full of ">"
	encoder.SetIndent("", " ")
	return encoder.Encode(in)
}
