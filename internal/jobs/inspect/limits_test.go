package inspect_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq"
	"github.com/brokerlab/brokerlab/internal/language/teamfiles"
)

// listOf numbers an entry where it has a #.
func listOf(entry string, count int) string {
	entries := make([]string, count)
	for i := range entries {
		entries[i] = strings.ReplaceAll(entry, "#", fmt.Sprint(i))
	}
	return "[" + strings.Join(entries, ",") + "]"
}

func readTopology(t *testing.T, texts ...string) (allocated uint64, err error) {
	dir := t.TempDir()
	for i, text := range texts {
		save(t, dir, fmt.Sprint(i, ".json"), text)
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, _, err = teamfiles.Read([]drivers.Broker{nats.Broker(), rabbitmq.Broker()}, []string{dir}, "")
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc, err
}

// It is not parallel, as it counts all that the process allocates.
func TestAFilePastALimitIsRefusedBeforeItIsBuilt(t *testing.T) {
	empties := "[" + strings.Repeat("{},", 400_000) + "{}]"
	for text, want := range map[string]string{
		`{"queues":` + empties + `}`:                                                     "limit of 5000 queues",
		`{"bindings":` + empties + `}`:                                                   "50000 bindings",
		`{"parameters":` + empties + `}`:                                                 "50000 bindings or parameters",
		`{"vhosts":` + empties + `}`:                                                     "more vhosts than",
		`{"queues":` + listOf(`{"vhost":"#"}`, 100_000) + `}`:                            "more vhosts than",
		`{"streams":` + empties + `}`:                                                    "more streams and consumers than",
		`[{"consumers":` + empties + `}]`:                                                "more streams and consumers than",
		`{"queues":[{"arguments":{"a":[` + strings.Repeat("0,", 4_000_000) + `0]}}]}`:    "limit of 4000000 JSON values",
		`{"config":` + strings.Repeat("[", 40) + empties + strings.Repeat("]", 40) + `}`: "0.json:1:42: this is nested deeper",
	} {
		allocated, err := readTopology(t, text)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %q", text, err, want)
		}
		if times := allocated / uint64(len(text)); times > 40 { // building the entries takes over 100 times their text
			t.Errorf("%.40s: it allocated %d times the size of the file", text, times)
		}
	}
}

func TestLimitsHoldForAllFilesTogether(t *testing.T) {
	for _, file := range []func(prefix string, count int) string{
		func(prefix string, count int) string {
			return `{"queues":` + listOf(`{"name":"`+prefix+`#"}`, count) + `}`
		},
		func(prefix string, count int) string { return listOf(`{"name":"`+prefix+`#","storage":"file"}`, count) },
	} {
		if _, err := readTopology(t, file("a", 4999), file("b", 1)); err != nil {
			t.Errorf("at the limit: %v", err)
		}
		if _, err := readTopology(t, file("a", 4999), file("b", 2)); err == nil || !strings.Contains(err.Error(), "limit of 5000") {
			t.Errorf("past the limit: %v", err)
		}
	}
}
