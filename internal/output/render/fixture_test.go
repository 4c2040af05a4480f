package render

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/internal/output/report"
)

// The fixture is six cells of a real run. It is never edited: every later release must open it whole.
func TestAFormat1ReportStillOpens(t *testing.T) {
	const path = "testdata/format1/report.json"
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	strict := json.NewDecoder(bytes.NewReader(data))
	strict.DisallowUnknownFields()
	if err := strict.Decode(&report.Report{}); err != nil {
		t.Errorf("a field of format 1 is no longer read: %v", err)
	}

	r, err := report.Read(path)
	if err != nil {
		t.Fatal(err)
	}
	files := contents(t, folderOf(t, r))
	for name, want := range map[string]string{
		JSONFile:     `"lost":{"count":3,"ranges":[[3,5]]}`,
		HTMLFile:     `id="worker-crash/nats-core/2.15.3"`,
		JUnitFile:    `tests="6" failures="0" errors="0"`,
		MarkdownFile: "6 cells: 6 as expected.",
	} {
		if !strings.Contains(files[name], want) {
			t.Errorf("%s lacks %s", name, want)
		}
	}
}
