package nats_test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/drivers/nats"
	"github.com/brokerlab/brokerlab/internal/engine/run"
	"github.com/brokerlab/brokerlab/internal/engine/schedule"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/output/report"
	"github.com/brokerlab/brokerlab/internal/tests/testkit"
)

var (
	stories   = flag.Int("stories", 40, "how many random scenarios to try")
	firstSeed = flag.Int("first-seed", 1, "the seed of the first")
)

// score counts what the oracle could say.
type score struct{ doubted, stalled, counts, exact, loose int }

// TestFatesAgreeWithABareClient runs random scenarios, and holds fates and counts to what an [oracle] saw.
func TestFatesAgreeWithABareClient(t *testing.T) {
	oracles, texts, cells := make([]*oracle, *stories), make([]string, *stories), make([]run.Cell, *stories)
	for i := range cells {
		oracles[i] = &oracle{story: newStory(uint64(*firstSeed + i))}
		texts[i] = oracles[i].text()
		broker := nats.Broker()
		broker.Driver = observed{broker.Driver, oracles[i]}
		cells[i] = run.Cell{Scenario: parse(t, fmt.Sprint("seed-", *firstSeed+i), texts[i]), Broker: broker, Target: "nats-jetstream", Version: testVersion()}
	}
	results := make([]facts.Observation, len(cells))
	testkit.Check(t, schedule.Runner{Launcher: local(t), Done: func(outcome run.Record) { results[outcome.Index] = outcome.Seen }}.Run(t.Context(), cells))
	var total score
	for i, seen := range results {
		t.Run(cells[i].Scenario.ID, func(t *testing.T) {
			if oracles[i].compare(t, seen, &total); t.Failed() {
				t.Logf("%s\nkept: %v", texts[i], oracles[i].kept)
				for event := range seen.History.All() {
					t.Log(event.At.Milliseconds(), report.Describe(seen.History, *event))
				}
			}
		})
	}
	t.Logf("%d scenarios, %d with a fate in doubt, %d spoiled by a stall; the oracle knew %d counts and %d fates exactly, and %d fates as one of several",
		*stories, total.doubted, total.stalled, total.counts, total.exact, total.loose)
	if total.exact == 0 || total.doubted > max(3, *stories/20) {
		t.Error("too little was told")
	}
}

func (s *story) text() string {
	var text strings.Builder
	text.WriteString("targets: [nats-jetstream]\nsteps:\n")
	for _, step := range s.steps {
		fmt.Fprintf(&text, "  - %s\n", facts.JSONText(facts.Normalize(step)))
	}
	text.WriteString("observe:\n  refused: sent('refused')\n")
	for _, q := range s.queues {
		fmt.Fprintf(&text, "  %s: fates('%[1]s')\n  stored_%[1]s: stored('%[1]s')\n", q.name)
	}
	return text.String()
}

func (o *oracle) compare(t *testing.T, seen facts.Observation, total *score) {
	switch {
	case seen.Status == facts.Inconclusive && strings.Contains(seen.Reason, "the lab cannot tell its fate"):
		t.Log(seen.Reason)
		total.doubted++
		return
	case seen.Status == facts.Inconclusive && strings.Contains(seen.Reason, "stood still"):
		total.stalled++
		return
	case seen.Status != facts.Observed || o.err != nil:
		t.Errorf("the cell is %s: %s; the oracle: %v", seen.Status, seen.Reason, o.err)
		return
	}
	for _, q := range o.queues {
		told := map[int]string{}
		for fate, numbers := range seen.Facts[q.name].(map[string]any) {
			for _, n := range numbers.([]any) {
				told[n.(int)] = fate
			}
		}
		var count int
		for i, route := range o.routes {
			m := o.evidenceOf(q, i+1, seen)
			allowed := []string{""}
			if slices.Contains(route, q) {
				if allowed = m.fates(); m.counts() {
					count++
				}
			}
			switch {
			case !slices.Contains(allowed, told[i+1]):
				t.Errorf("%s: message %d is %q, want %q: %+v", q.name, i+1, told[i+1], allowed, m)
			case len(allowed) > 1:
				total.loose++
			case allowed[0] != "":
				total.exact++
			}
		}
		var want facts.Value = count
		if total.counts++; q.deleted {
			want = nil
		}
		if got := seen.Facts["stored_"+q.name]; !facts.Equal(got, want) {
			t.Errorf("stored(%s) is %v, want %v", q.name, got, want)
		}
	}
}

// evidence is what is known of one message in one queue, without the lab's last read or its accounting.
type evidence struct {
	q *storyQueue

	// By what the handlers did.
	refused, inHand, rejected, autoAcked bool
	finishes                             int

	// By the oracle.
	kept, sent, comes, deadLetter bool
	exhausted, announced          bool // the server gave up on it; it had done so before the lab counted
}

func (o *oracle) evidenceOf(q *storyQueue, n int, seen facts.Observation) evidence {
	o.mu.Lock()
	defer o.mu.Unlock()
	sight := o.looked[q.name]
	m := evidence{q: q, comes: sight.comes[n], refused: slices.Contains(seen.Facts["refused"].([]any), any(n))}
	for seq, kept := range o.kept[q.storyStream.name] {
		if kept.n == n {
			m.kept, m.sent, m.exhausted, m.announced = true, seq <= sight.sent, o.gaveUpOn[q.name][seq], sight.announced[seq]
		}
	}
	for _, kept := range o.kept[deadQueue] {
		m.deadLetter = m.deadLetter || kept.n == n && kept.diedIn == q.name
	}
	var held int
	for event := range seen.History.All() {
		if int(event.N) != n || seen.History.Text(event.Queue) != q.name {
			continue
		}
		actor, step := seen.History.Text(event.Actor), 0
		switch event.Kind {
		case facts.Delivered:
			m.autoAcked, step = m.autoAcked || o.autoAcks[actor], 1
		case facts.Acked:
			m.finishes, step = m.finishes+1, -1
		case facts.Rejected:
			m.rejected, step = true, -1
		case facts.Requeued:
			step = -1
		}
		if slices.Contains(q.live, actor) {
			held += step
		}
	}
	m.inHand = held > 0
	return m
}

// counts reports whether stored counts the message. On a shared interest stream, what the queue is done with is kept for others.
func (m evidence) counts() bool {
	return m.kept && (!m.q.shared || m.q.retention != "interest" || m.comes || m.exhausted && m.finishes == 0 && !m.rejected)
}

// fates lists those that fit the evidence.
func (m evidence) fates() []string {
	switch {
	case m.finishes > 1:
		return []string{"duplicated"}
	case m.finishes == 1:
		return []string{"done"}
	case m.inHand:
		return []string{"held"}
	case m.refused:
		return []string{"refused"}
	}
	fates := m.unfinished()
	if m.q.buffers && !m.comes && (m.sent || !m.kept) { // nothing shows what is in a blocked client's buffer
		fates = append(fates, "held")
	}
	return fates
}

func (m evidence) unfinished() []string {
	q := m.q
	givenUp := "discarded"
	if q.deadLetters {
		givenUp = "lost" // as the dead letter never came
	}
	switch {
	case m.deadLetter:
		return []string{"dead_lettered"}
	case m.comes:
		return []string{"stored"}
	case m.rejected:
		return []string{givenUp}
	case m.autoAcked:
		return []string{"lost"}
	case m.announced && !q.deleted:
		return []string{givenUp}
	case m.exhausted:
		return []string{"discarded"}
	case m.kept && !q.deleted && (q.cumulative || q.autoAck):
		return []string{"lost"}
	case m.kept && !q.deleted:
		return nil // the server itself has skipped it
	}
	// The message has gone from the queue, and these are the ways in which it can have.
	var fates []string
	if q.limited || q.deleted || q.limit && !q.deadLetters {
		fates = append(fates, "discarded")
	}
	if q.swept || q.cumulative || q.autoAck || q.limit && q.deadLetters {
		fates = append(fates, "lost")
	}
	return fates
}
