package mutation

import (
	"testing"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
)

const bodies = `
format: 1
id: bodies
steps:
  - queue: {name: worked, topics: [work]}
  - queue: {name: kept, topics: [keep]}
  - consumer: {name: worker, queue: worked}
  - publish: {topic: work, count: 3, size: 1000}
  - publish: {topic: keep, count: 3, size: 1}
observe: {delivered: damaged("worker"), stored: damaged("kept")}
`

func TestOneChangedByteIsSeen(t *testing.T) {
	s, err := scenario.Parse("bodies.yaml", []byte(bodies), brokers)
	if err != nil {
		t.Fatal(err)
	}
	for _, tr := range runMutants(t, cellsOf([]*scenario.Scenario{s}), []mutant{{name: "none"}, corrupt}) {
		want := map[string][]int{"delivered": {}, "stored": {}}
		if tr.mutant == corrupt.name {
			if want["delivered"] = []int{1}; tr.cell.Target != "nats-core" {
				want["stored"] = []int{4}
			}
		}
		if got := facts.Normalize(tr.seen.Facts); !facts.Equal(got, facts.Normalize(want)) {
			t.Errorf("%s on %s: got %s, want %v %s", tr.mutant, tr.cell.Target, facts.Format(got), want, tr.seen.Reason)
		}
	}
}
