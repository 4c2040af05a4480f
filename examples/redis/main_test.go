package main

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/brokerlab/brokerlab"
	"github.com/brokerlab/brokerlab/drivers/drivertest"
)

// asLab makes the test binary a brokerlab.
const asLab = "BROKERLAB_TEST_AS_MAIN"

func TestMain(m *testing.M) {
	switch os.Getenv(asLab) {
	case "beside the others":
		main()
	case "alone":
		brokerlab.Main(broker())
	}
	goleak.VerifyTestMain(m)
}

func TestContract(t *testing.T) { drivertest.Run(t, broker()) }

func TestCoreScenarios(t *testing.T) {
	type cell struct {
		Scenario, Status string
		Emulated         bool
		Facts            map[string]any
	}
	numbers := func(n ...float64) []any {
		list := []any{}
		for _, n := range n {
			list = append(list, n)
		}
		return list
	}
	want := map[string]cell{
		"dead-letter-ttl":   {Status: "unsupported"},
		"delivery-limit":    {Status: "unsupported"},
		"queue-group-split": {Status: "observed", Facts: map[string]any{"each_once": true}},
		"sharding":          {Status: "observed", Emulated: true, Facts: map[string]any{"each_once": true, "even": true}},
		"typo-group-name":   {Status: "observed", Facts: map[string]any{"right": 10.0, "misspelt": 10.0}},
		"worker-crash":      {Status: "observed", Emulated: true, Facts: map[string]any{"rescued": numbers(3, 4, 5), "lost": 0.0}},
		"stream-offsets": {Status: "observed", Facts: map[string]any{
			"from_first": numbers(1, 2, 3, 4, 5, 6), "from_last": numbers(5), "from_next": numbers(6), "from_time": numbers(4, 5, 6),
		}},
	}
	for _, company := range []string{"beside the others", "alone"} {
		t.Run(company, func(t *testing.T) {
			out := t.TempDir()
			lab := exec.CommandContext(t.Context(), os.Args[0], "compare", "--tag", "core", "--target", "redis", "--launcher", "local", "--out", out)
			lab.Env = append(os.Environ(), asLab+"="+company)
			if said, err := lab.CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, said)
			}
			var report struct{ Results []cell }
			data, err := os.ReadFile(filepath.Join(out, "report.json"))
			if err == nil {
				err = json.Unmarshal(data, &report)
			}
			if err != nil {
				t.Fatal(err)
			}
			got := map[string]cell{}
			for _, c := range report.Results {
				named := maps.Clone(want[c.Scenario].Facts)
				for name := range named {
					named[name] = c.Facts[name]
				}
				got[c.Scenario] = cell{Status: c.Status, Emulated: c.Emulated, Facts: named}
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}
