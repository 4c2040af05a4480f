package cli_test

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/brokerlab/brokerlab/internal/jobs/diff"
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

func TestTheManualsAcceptFileReads(t *testing.T) {
	if entries, err := diff.ReadAccept(yamlOfPage(t, "ci.md")); err != nil || len(entries) == 0 {
		t.Errorf("got %+v, %v", entries, err)
	}
}
