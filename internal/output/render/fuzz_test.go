package render

import (
	"bytes"
	"encoding/xml"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/internal/output/report"
)

// FuzzReport checks that whatever the reader accepts can be written again, and shown in every format.
func FuzzReport(f *testing.F) {
	small := reviewed()
	small.Results = small.Results[:2]
	for _, r := range []*report.Report{small, {Format: report.Format}} {
		var file bytes.Buffer
		if err := report.Encode(&file, r); err != nil {
			f.Fatal(err)
		}
		f.Add(file.Bytes())
	}
	for _, fields := range []string{
		`"status":"observed","facts":{"a":[1e400,-0.0,{"b":null}]},"figures":{"l":{"p50":1.5}},"rounds":{"l.p50":[]}`,
		`"status":"refused","verdict":"unexpected","checks":[{"expected":[1],"observed":{}}],"beliefs":[{},{"holds":false}]`,
		`"status":"error","reason":"a\nb\u001b","unstable":true,"variants":[{},{"facts":{"a":1}}],"evidence":{"timeline":{}}`,
	} {
		f.Add([]byte(`{"format":1,"review":{"findings":[{}]},"results":[{"scenario":"a","target":"b",` + fields + `}]}`))
	}

	f.Fuzz(func(t *testing.T, data []byte) {
		r, err := report.Decode(bytes.NewReader(data))
		if err != nil {
			return
		}
		var again bytes.Buffer
		if err := report.Encode(&again, r); err != nil {
			t.Fatal(err)
		}
		if _, err := report.Decode(&again); err != nil {
			t.Fatal(err)
		}
		if strings.ContainsRune(printed(r, 40)+printed(r, 200)+briefed(r, 80)+written(t, writeMarkdown, r), '\x1b') {
			t.Error("an escape sequence got through")
		}
		if err := xml.Unmarshal([]byte(written(t, writeJUnit, r)), &junitRoot{}); err != nil {
			t.Error(err)
		}
		if strings.Count(written(t, writePlainHTML, r), "</script") != 2 {
			t.Error("the report ends a script")
		}
	})
}
