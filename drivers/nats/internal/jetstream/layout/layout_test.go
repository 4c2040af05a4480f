package layout

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wildcard"
)

var anyTopic = rapid.Custom(func(t *rapid.T) string {
	words := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c", "*"}), 1, 3).Draw(t, "words")
	if rapid.Bool().Draw(t, "open") {
		words = append(words, ">")
	}
	return strings.Join(words, ".")
})

func TestStreamsTakeEveryTopicAndNeverOverlap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var plan drivers.Plan
		for i, topics := range rapid.SliceOfN(rapid.SliceOfN(anyTopic, 1, 3), 1, 6).Draw(t, "topics") {
			plan.Queues = append(plan.Queues, drivers.Queue{Name: string(rune('p' + i)), Topics: topics})
		}
		streams, err := Plan(plan)
		if err != nil {
			t.Fatal(err)
		}
		var made []*Stream
		for _, q := range plan.Queues {
			st := streams[q.Name]
			if !slices.Contains(made, st) {
				made = append(made, st)
				if st.First.Name != q.Name {
					t.Fatalf("the stream of %s is named after the later queue %s", q.Name, st.First.Name)
				}
			}
			st.Subjects = wildcard.Cover(slices.Concat(st.Subjects, q.Topics))
		}
		for _, q := range plan.Queues {
			for _, topic := range q.Topics {
				if !slices.ContainsFunc(streams[q.Name].Subjects, func(subject string) bool { return wildcard.Within(topic, subject) }) {
					t.Fatalf("%s is outside %v", topic, streams[q.Name].Subjects)
				}
			}
		}
		var all []string
		for _, st := range made {
			for _, subject := range st.Subjects {
				if slices.ContainsFunc(all, func(other string) bool { return wildcard.Collide(other, subject) }) {
					t.Fatalf("%s overlaps one of %v", subject, all)
				}
				all = append(all, subject)
			}
		}
	})
}

// BenchmarkPlan reports the time for eight times the topics: 8 is linear, and 64 quadratic.
func BenchmarkPlan(b *testing.B) {
	timed := func(each int) time.Duration {
		var plan drivers.Plan
		for i := range 20 {
			q := drivers.Queue{Name: fmt.Sprint("q", i), Topics: []string{"all"}}
			for j := range each {
				q.Topics = append(q.Topics, fmt.Sprintf("q%d.t%d", i, j), fmt.Sprintf("w%d.%d.*", j, i))
			}
			plan.Queues = append(plan.Queues, q)
		}
		began := time.Now()
		if _, err := Plan(plan); err != nil {
			b.Fatal(err)
		}
		return time.Since(began)
	}
	var small, large time.Duration
	for b.Loop() {
		small, large = small+timed(100), large+timed(800)
	}
	b.ReportMetric(float64(large)/float64(small), "large/small")
}

func TestTheIndexMissesNoOverlap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		these, topic := rapid.SliceOfN(anyTopic, 0, 4).Draw(t, "these"), anyTopic.Draw(t, "topic")
		want := slices.ContainsFunc(these, func(other string) bool { return wildcard.Collide(other, topic) })
		if wildcard.Overlap(these, []string{topic}) != want {
			t.Fatalf("want %v", want)
		}
	})
}
