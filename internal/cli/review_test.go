package cli_test

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/brokerlab/brokerlab/internal/decide"
	"github.com/brokerlab/brokerlab/internal/diff"
	"github.com/brokerlab/brokerlab/internal/report"
	"github.com/brokerlab/brokerlab/internal/scenario"
)

// yamlOfPage saves the YAML example of a page of the manual as a file.
func yamlOfPage(t *testing.T, page string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("../../docs", page))
	if err != nil {
		t.Fatal(err)
	}
	block := regexp.MustCompile("(?s)```yaml\r?\n(.*?)```").FindSubmatch(text)
	if block == nil {
		t.Fatalf("%s has no YAML example", page)
	}
	path := filepath.Join(t.TempDir(), page+".yaml")
	if err := os.WriteFile(path, block[1], 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestExampleNeedsNameOnlyFactsOfTheDefaultRun(t *testing.T) {
	library, err := scenario.NewLibrary(brokers())
	if err != nil {
		t.Fatal(err)
	}
	defaultRun, err := library.Select(scenario.Selection{})
	if err != nil {
		t.Fatal(err)
	}
	known := decide.NewVocabulary(&report.Report{}, defaultRun)
	paths, err := filepath.Glob("../../examples/needs/*.yaml")
	if err != nil || len(paths) < 3 {
		t.Fatalf("found %q, %v", paths, err)
	}
	for _, path := range append(paths, yamlOfPage(t, "decide.md")) {
		needs, err := decide.ReadNeeds(path, known)
		if err != nil {
			t.Error(err)
			continue
		}
		for _, need := range needs.List {
			for _, condition := range need.AnyOf {
				if known[condition.Scenario] == nil {
					t.Errorf("%s: %s is not in the default run", path, condition.Scenario)
				}
			}
		}
	}
}

func TestTheManualsAcceptFileReads(t *testing.T) {
	if entries, err := diff.ReadAccept(yamlOfPage(t, "ci.md")); err != nil || len(entries) == 0 {
		t.Errorf("got %+v, %v", entries, err)
	}
}
