package merge

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestParseShard(t *testing.T) {
	if shard, err := ParseShard("2/3"); err != nil || shard != (report.Shard{Index: 2, Of: 3}) {
		t.Errorf("got %+v, %v", shard, err)
	}
	for text, want := range map[string]string{
		"": "want I/N", "2": "want I/N", "1/2/3": "want I/N", "a/b": "want I/N",
		"0/3": "from 1 to 3", "4/3": "from 1 to 3", "1/0": "from 1 to 1000 shards", "1/1001": "from 1 to 1000 shards",
	} {
		if _, err := ParseShard(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func itself(cell Cell) Cell { return cell }

func anyPlan() *rapid.Generator[[]Cell] {
	cell := rapid.Custom(func(t *rapid.T) Cell {
		broker := rapid.SampledFrom([]string{"a", "b"}).Draw(t, "broker")
		return Cell{
			Scenario: fmt.Sprint("s", rapid.IntRange(0, 9).Draw(t, "scenario")), Hash: "h",
			Broker: broker, Target: fmt.Sprint(broker, rapid.IntRange(1, 3).Draw(t, "target")),
			Version: rapid.SampledFrom([]string{"2.9.0", "2.10.0"}).Draw(t, "version"),
			Weight:  rapid.IntRange(1, 5).Draw(t, "weight"),
		}
	})
	return rapid.SliceOfNDistinct(cell, 1, 60, func(c Cell) string { return c.Scenario + c.Target + c.Version })
}

// runOf returns the report of running some of a plan's cells, as read back from its file.
func runOf(t rapid.TB, plan, cells []Cell, shard *report.Shard) *report.Report {
	r := &report.Report{Format: report.Format, Run: &report.Run{
		Command: "brokerlab compare --all", Began: time.Unix(0, 0).UTC(), Seconds: 2, Shard: shard,
	}}
	if shard != nil {
		r.Run.Command = fmt.Sprintf("brokerlab compare --shard %d/%d --all", shard.Index, shard.Of)
	}
	for _, cell := range plan {
		if s := (report.Scenario{ID: cell.Scenario}); !slices.ContainsFunc(r.Scenarios, func(had report.Scenario) bool { return had.ID == s.ID }) {
			r.Scenarios = append(r.Scenarios, s)
		}
		if target := (report.Target{Name: cell.Target}); !slices.Contains(r.Targets, target) {
			r.Targets = append(r.Targets, target)
		}
	}
	for _, cell := range cells {
		r.Results = append(r.Results, report.Result{
			Scenario: cell.Scenario, Target: cell.Target, Version: cell.Version,
			Status: facts.Observed, Facts: map[string]facts.Value{"weight": cell.Weight},
		})
	}
	r.Sort()
	var file bytes.Buffer
	if err := report.Encode(&file, r); err != nil {
		t.Fatal(err)
	}
	r, err := report.Decode(&file)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func partsOf(t rapid.TB, plan []Cell, of int) []Part {
	parts := make([]Part, of)
	for i := range parts {
		cells, shard := Assign(report.Shard{Index: i + 1, Of: of}, plan, itself)
		parts[i] = Part{fmt.Sprint("shard-", i+1), runOf(t, plan, cells, &shard)}
	}
	return parts
}

func TestMergeUndoesShard(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		plan := anyPlan().Draw(t, "plan")
		parts := partsOf(t, plan, rapid.IntRange(1, 8).Draw(t, "shards"))
		whole, err := Shards(rapid.Permutation(parts).Draw(t, "order"))
		if err != nil {
			t.Fatal(err)
		}
		if d := cmp.Diff(runOf(t, plan, plan, nil), whole); d != "" {
			t.Fatal(d)
		}
	})
}

func TestShardsAreBalancedAndSaveBootsInAnyOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		plan, of := anyPlan().Draw(t, "plan"), rapid.IntRange(1, 8).Draw(t, "shards")
		shuffled := rapid.Permutation(plan).Draw(t, "order")
		total, heaviest, weights, servers := 0, 0, map[unit]int{}, map[string]bool{}
		for _, cell := range plan {
			total += cell.Weight
			weights[cell.unit()] += cell.Weight
			heaviest, servers[cell.Broker+cell.Version] = max(heaviest, weights[cell.unit()]), true
		}
		boots := map[string]bool{}
		for index := 1; index <= of; index++ {
			cells, shard := Assign(report.Shard{Index: index, Of: of}, plan, itself)
			others, otherShard := Assign(report.Shard{Index: index, Of: of}, shuffled, itself)
			if shard != otherShard || len(cells) != len(others) {
				t.Fatalf("the order changed shard %d from %v to %v", index, cells, others)
			}
			load := 0
			for _, cell := range cells {
				load, boots[fmt.Sprint(index, cell.Broker, cell.Version)] = load+cell.Weight, true
				if !slices.Contains(others, cell) {
					t.Fatalf("the order moved %v", cell)
				}
			}
			if load > total/of+heaviest {
				t.Fatalf("shard %d/%d weighs %d of %d", index, of, load, total)
			}
		}
		if len(boots) > len(servers)+of-1 {
			t.Fatalf("%d shards boot %d brokers, where one run boots %d", of, len(boots), len(servers))
		}
	})
}

func TestMergeRefusesAllButOneOfEachShard(t *testing.T) {
	plan := []Cell{{Scenario: "a", Target: "t"}, {Scenario: "b", Target: "t"}}
	edited := []Cell{plan[0], {Scenario: "b", Target: "t", Hash: "new"}}
	for want, spoil := range map[string]func([]Part) []Part{
		"shard 2/2 is missing":           func(p []Part) []Part { return p[:1] },
		"shard 1/2 is given twice":       func(p []Part) []Part { return append(p, p[0]) },
		"one of 3 shards, not of 2":      func(p []Part) []Part { return []Part{p[0], partsOf(t, plan, 3)[1]} },
		"targets or versions differ":     func(p []Part) []Part { return []Part{p[0], partsOf(t, edited, 2)[1]} },
		"brokerlab v9 wrote it":          func(p []Part) []Part { p[1].Run.Lab = "v9"; return p },
		"--repeat differs":               func(p []Part) []Part { p[1].Run.Repeat = 3; return p },
		"shard-1: not a shard":           func(p []Part) []Part { p[0].Run = nil; return p },
		"shard-2: there is no shard 7/2": func(p []Part) []Part { p[1].Run.Shard.Index = 7; return p },
		"is in shard-1 too":              func(p []Part) []Part { p[1].Results = p[0].Results; return p },
	} {
		if _, err := Shards(spoil(partsOf(t, plan, 2))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestTheMergedRunSpansItsShards(t *testing.T) {
	parts := partsOf(t, []Cell{{Scenario: "a", Target: "t"}}, 2)
	shared := report.Server{Broker: "a", Version: "1"}
	parts[0].Servers, parts[1].Servers = []report.Server{shared}, []report.Server{shared, {Broker: "b"}}
	parts[0].Run.Began, parts[1].Run.Machine.Cores = time.Unix(10, 0), 64
	whole, err := Shards(parts)
	if err != nil {
		t.Fatal(err)
	}
	if run := whole.Run; run.Began.Unix() != 0 || run.Seconds != 12 || !strings.Contains(run.Machine.CPU, "other machines") || len(whole.Servers) != 2 {
		t.Errorf("got %+v on %+v", run, whole.Servers)
	}
}
