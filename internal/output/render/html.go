package render

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"reflect"
	"strings"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/reports"
)

// writeHTML writes a page that needs no other file. The templates draw all that must read without
// JavaScript; the script narrows that, and draws the charts, the comparisons and a cell's evidence.
func writeHTML(w io.Writer, m *matrix, lead *Lead) error {
	templates, err := template.New("page.html").Funcs(templateFuncs).ParseFS(reports.Page, "page/*.html")
	if err != nil {
		return err
	}
	style, err := joinParts("base.css", "lead.css", "grid.css", "evidence.css", "charts.css", "print.css")
	if err != nil {
		return err
	}
	script, err := joinParts("dom.js", "address.js", "search.js", "filters.js", "timeline.js", "charts.js", "sweep.js", "pair.js", "measured.js", "evidence.js", "sheet.js", "main.js")
	if err != nil {
		return err
	}
	if lead != nil {
		style, script = style+lineFeeds(lead.Style), script+lineFeeds(lead.Script)
	}
	p := ledPage{newPage(m), lead}
	p.Style, p.Script = template.CSS(style), template.JS(script)
	p.Policy = fmt.Sprintf("default-src 'none'; style-src %s; script-src %s; img-src data:; "+
		"base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'", HashSource(style), HashSource(script))
	return templates.Execute(w, p)
}

func joinParts(names ...string) (string, error) {
	var joined strings.Builder
	for _, name := range names {
		part, err := reports.Page.ReadFile("page/" + name)
		if err != nil {
			return "", err
		}
		joined.WriteString("\n" + string(part))
	}
	return lineFeeds(joined.String()), nil
}

// lineFeeds gives a text the line ends with which a browser hashes it, whatever a checkout on Windows made of them.
func lineFeeds(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// ledPage is a page with its lead, or nil.
type ledPage struct {
	*page
	Lead *Lead
}

// HashSource lets a Content-Security-Policy allow exactly this text.
func HashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

var templateFuncs = template.FuncMap{
	"count":   Count,
	"join":    strings.Join,
	"indexes": indexesOf,
	"fact":    facts.KeyText,
	"accept":  func() string { return HowToAccept },
	"pair":    func(p ledPage, r *row) pageRow { return pageRow{p.page, r} },
	"machine": describeMachine,
	"link":    func(c interface{ Anchor() string }) string { return "#" + c.Anchor() },
	"first":   func(n int, list reflect.Value) reflect.Value { return list.Slice(0, min(n, list.Len())) },
	"after":   func(n int, list reflect.Value) reflect.Value { return list.Slice(min(n, list.Len()), list.Len()) },
}

// pageRow lets the template of a row read the page's columns.
type pageRow struct {
	Page *page
	Row  *row
}
