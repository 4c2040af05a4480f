package expression

import (
	"iter"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

// eventsOf yields, in order, what the subjects did and what happened to them. A queue stands for its
// consumers, and a label for its publisher.
func eventsOf(h facts.History, subjects []subject) iter.Seq[*facts.Event] {
	named := func(name string, is noun) bool { return slices.Contains(subjects, subject{name, is}) }
	return func(yield func(*facts.Event) bool) {
		// A publisher may have the name of a consumer, and fetches of one name may read several queues.
		roles := make([]noun, h.Names())
		queues := make([]bool, h.Names())
		for event := range h.All() {
			role, chosen := &roles[event.Actor], false
			switch event.Kind {
			case facts.Joined:
				if named(h.Text(event.Actor), aConsumer) || named(h.Detail(event).Text, aConsumer) {
					*role |= aConsumer
				}
				if named(h.Text(event.Queue), aQueue) {
					*role |= aQueue
					queues[event.Queue] = true
				}
				fallthrough
			case facts.Delivered, facts.Acked, facts.Requeued, facts.Rejected, facts.Republished, facts.Replied, facts.Finished:
				chosen = *role&aConsumer != 0 || queues[event.Queue]
			case facts.StepBegan, facts.Published, facts.Answered:
				if *role&aLabel == 0 && named(h.Text(event.Actor), aLabel) {
					*role |= aLabel
				}
				fallthrough
			case facts.StepEnded:
				chosen = *role&aLabel != 0
			case facts.Left, facts.Crashed, facts.Disconnected, facts.Reconnected, facts.Exited:
				chosen = *role != 0
			}
			if chosen && !yield(event) {
				return
			}
		}
	}
}

// milliseconds is a time as expressions see it, to the microsecond.
func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }
