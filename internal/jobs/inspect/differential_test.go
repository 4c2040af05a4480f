package inspect_test

import (
	"encoding/json"
	"flag"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/brokerlab/brokerlab/internal/tests/testkit"
)

// The differential tests make random topologies from seeds, and set what inspect says of them beside what a bare client
// sees. That client shares no code with the lab. It then does the same on the mended files.
var (
	topologies = flag.Int("topologies", 6, "how many random topologies to try on each broker")
	firstSeed  = flag.Int("first-seed", 1, "the seed of the first")
)

// seedsInBatches gives the seeds of one call of inspect after another.
func seedsInBatches(size int) [][]int {
	seeds := make([]int, *topologies)
	for i := range seeds {
		seeds[i] = *firstSeed + i
	}
	return slices.Collect(slices.Chunk(seeds, size))
}

// inspectBatch runs inspect until the machine has let it end, as a long run meets stalls. It returns false if that fails.
func inspectBatch(t *testing.T, counts *tally, args ...string) (out, printed string, ended bool) {
	const tries = 3
	code := 0
	for range tries {
		out = t.TempDir()
		code, printed = lab(t, slices.Concat([]string{"inspect", "--out", out}, args)...)
		if code != 3 || !strings.Contains(printed, "stood still") {
			break
		}
		counts.add("calls of inspect that a stall spoiled")
	}
	if code != 0 {
		t.Errorf("exit %d:\n%s", code, printed)
	}
	return out, printed, code == 0
}

type dice struct{ *rand.Rand }

func diceOf(seed int) dice { return dice{rand.New(rand.NewPCG(uint64(seed), 26))} }

func (d dice) chance(percent int) bool { return d.IntN(100) < percent }

func oneOf[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// object is a part of a topology file.
type object = map[string]any

func jsonOf[T any](t *testing.T, value T) string { return string(testkit.Must(json.Marshal(value))(t)) }

// tally counts what a run has checked. It is safe for concurrent use.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

func (c *tally) add(what string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.counts == nil {
		c.counts = map[string]int{}
	}
	c.counts[what]++
}

// report fails a run that has checked none of something.
func (c *tally) report(t *testing.T, needed ...string) {
	for _, what := range slices.Sorted(maps.Keys(c.counts)) {
		t.Logf("%6d %s", c.counts[what], what)
	}
	for _, what := range needed {
		if c.counts[what] == 0 {
			t.Errorf("there were no %s", what)
		}
	}
}
