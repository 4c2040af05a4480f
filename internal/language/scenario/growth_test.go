package scenario

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"
)

// longFiles each repeat an entry on one line, at ENTRIES. In an entry, # is its number.
var longFiles = []struct{ name, text, entry string }{
	{"headers", file("  - publish: {topic: a, headers: {ENTRIES}}", ""), "h#: é"},
	{"topics", file("  - queue: {name: r, topics: [ENTRIES]}", ""), "t.#"},
	{"actions", file("  - consumer: {name: d, queue: q, on_message: [ENTRIES]}", ""), "{republish: t#}"},
	{"native", file("  - queue: {name: r, native: {rabbitmq: {arguments: {ENTRIES}}}}", ""), "x-#: 1"},
	{"unknown keys", file("  - queue: {ENTRIES}", ""), "k#: 1"},
	{"tags", file("", "tags: [ENTRIES]"), "t#"},
	{"sources", file("", "sources: [ENTRIES]"), "s#"},
	{"settings", file("", "settings: {nats: &all {ENTRIES}, rabbitmq: *all}"), "k#: 1"},
	{"expectations", file("", "expect: [ENTRIES]"), "{because: b#}"},
	{"answer", file("", "answer: 'ENTRIES'"), "{f#}"},
	{"topology", file("", "topology: {clusters: &all [ENTRIES], leaves: *all, late: *all}"), "1"},
}

func withEntries(text, entry string, count int) []byte {
	entries := make([]string, count)
	for i := range entries {
		entries[i] = strings.ReplaceAll(entry, "#", fmt.Sprint(i))
	}
	return []byte(strings.Replace(text, "ENTRIES", strings.Join(entries, ", "), 1))
}

// parse does the work of validate. The file may be refused.
func parse(data []byte) { _, _ = Parse("f", data, testBrokers) }

func TestParsingAllocatesInProportionToTheFile(t *testing.T) {
	allocated := func(data []byte) uint64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		parse(data)
		runtime.ReadMemStats(&after)
		return after.TotalAlloc - before.TotalAlloc
	}
	for _, long := range longFiles {
		small, large := allocated(withEntries(long.text, long.entry, 400)), allocated(withEntries(long.text, long.entry, 1600))
		if large > 8*small { // halfway, as a ratio, between the 4 of linear and the 16 of quadratic
			t.Errorf("%s: four times the entries take %d bytes, against %d", long.name, large, small)
		}
	}
}

// BenchmarkGrowth reports the time for eight times the entries: 8 is linear, and 64 quadratic.
func BenchmarkGrowth(b *testing.B) {
	timed := func(data []byte) time.Duration {
		began := time.Now()
		parse(data)
		return time.Since(began)
	}
	for _, long := range longFiles {
		b.Run(long.name, func(b *testing.B) {
			few, many := withEntries(long.text, long.entry, 2000), withEntries(long.text, long.entry, 16_000)
			var small, large time.Duration
			for b.Loop() {
				small, large = small+timed(few), large+timed(many)
			}
			b.ReportMetric(float64(large)/float64(small), "large/small")
		})
	}
}
