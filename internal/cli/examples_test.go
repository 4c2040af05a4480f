package cli_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/brokerlab/brokerlab/internal/cli"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

var wholeScenario = regexp.MustCompile("(?s)```yaml\n(format: 1\n.*?)```")

// One call of compare runs the starter and the docs' whole scenarios, so that RabbitMQ boots once.
func TestDocsExamplesOnRealBrokers(t *testing.T) {
	dir, out := t.TempDir(), t.TempDir()
	for _, name := range []string{"language.md", "tutorial.md"} {
		for i, example := range wholeScenario.FindAllStringSubmatch(readRepoFile(t, "docs/"+name), -1) {
			if err := os.WriteFile(filepath.Join(dir, fmt.Sprint(name, i, ".yaml")), []byte(example[1]), 0o600); err != nil {
				t.Fatal(err)
			}
		}
	}
	for _, args := range [][]string{
		{"new", filepath.Join(dir, "late-worker")},
		{"compare", dir, "--launcher", "local", "--out", out},
	} {
		var stdout, stderr bytes.Buffer
		if code := cli.Run(t.Context(), brokers(), args, &stdout, &stderr); code != 0 {
			t.Fatalf("%v exited %d:\n%s%s", args, code, &stdout, &stderr)
		}
	}

	r, err := report.Read(filepath.Join(out, "report.json"))
	if err != nil {
		t.Fatal(err)
	}
	// What the pages tell their readers they will see.
	const dropped, all = "billed: [4, 5, 6], confirmed: [1, 2, 3, 4, 5, 6]", "Gets [1, 2, 3, 4, 5], and misses 0"
	want := map[string]string{
		"late-worker nats-core":              "Gets [4, 5], and misses 3",
		"late-worker nats-jetstream":         all,
		"late-worker rabbitmq-classic":       all,
		"late-worker rabbitmq-quorum":        all,
		"late-worker rabbitmq-stream":        all,
		"full-queue nats-core":               "unsupported ",
		"full-queue nats-jetstream":          dropped,
		"full-queue rabbitmq-classic":        dropped,
		"full-queue rabbitmq-quorum":         dropped,
		"full-queue rabbitmq-stream":         "refused 406",
		"full-queue-rejects rabbitmq-quorum": "Bills [1, 2, 3, 4]",
		"worker-dies nats-core":              "3 of 3 unfinished orders are lost",
	}
	got := map[string]string{}
	for _, result := range r.Results {
		if cell := result.Scenario + " " + result.Target; want[cell] != "" {
			got[cell] = result.Answer
			if result.Status != "observed" {
				got[cell] = string(result.Status) + " " + result.Code
			}
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
