package inspect_test

import (
	"encoding/xml"
	"path/filepath"
	"strings"
	"testing"
)

// junitOf gives each case that did not pass, by name, as "failure" or "error".
func junitOf(t *testing.T, dir string) map[string]string {
	t.Helper()
	var file struct {
		Cases []struct {
			Name    string    `xml:"name,attr"`
			Failure *struct{} `xml:"failure"`
			Error   *struct{} `xml:"error"`
		} `xml:"testsuite>testcase"`
	}
	if err := xml.Unmarshal([]byte(read(t, filepath.Join(dir, "junit.xml"))), &file); err != nil {
		t.Fatal(err)
	}
	cases := map[string]string{}
	for _, c := range file.Cases {
		if c.Failure != nil {
			cases[c.Name] = "failure"
		} else if c.Error != nil {
			cases[c.Name] = "error"
		}
	}
	return cases
}

func TestAFindingThatTheGateNamesFailsInEveryOutput(t *testing.T) {
	t.Parallel()
	file := save(t, t.TempDir(), "two.json", `{"name": "A", "subjects": ["a"], "metadata": {"_nats.ver": "2.11.4"}}
		{"name": "B", "subjects": ["a"]}`)
	for word, wantCode := range map[string]int{"refused": 1, "problems": 1, "copied": 0} {
		out := t.TempDir()
		code, printed := lab(t, "inspect", file, "--launcher", "local", "--out", out, "--fail-on", word)
		cases, summary := junitOf(t, out), read(t, filepath.Join(out, "summary.md"))
		if fails := wantCode == 1; code != wantCode || (cases["refused: B"] == "failure") != fails || strings.Contains(summary, "Fails: **refused** B") != fails {
			t.Errorf("%s: exit %d, cases %v, and\n%s\n%s", word, code, cases, summary, printed)
		}
		for _, text := range []string{printed, summary, read(t, filepath.Join(out, "report.html"))} {
			if !strings.Contains(text, "came from NATS 2.11") || !strings.Contains(text, "--nats 2.11.4") {
				t.Errorf("%s: no word of the files' series in\n%.2000s", word, text)
			}
		}
	}
}
