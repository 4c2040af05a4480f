package facts

import (
	"iter"
	"slices"
	"time"
)

// eventsOf yields, in order, what the subjects did and what happened to them. A queue stands for its
// consumers, and a label for its publisher.
func eventsOf(h History, subjects []subject) iter.Seq[*Event] {
	named := func(name string, is noun) bool { return slices.Contains(subjects, subject{name, is}) }
	return func(yield func(*Event) bool) {
		// A publisher may have the name of a consumer, and fetches of one name may read several queues.
		roles := make([]noun, len(h.names))
		queues := make([]bool, len(h.names))
		for event := range h.All() {
			role, chosen := &roles[event.Actor], false
			switch event.Kind {
			case Joined:
				if named(h.Text(event.Actor), aConsumer) || named(h.Detail(event).Text, aConsumer) {
					*role |= aConsumer
				}
				if named(h.Text(event.Queue), aQueue) {
					*role |= aQueue
					queues[event.Queue] = true
				}
				fallthrough
			case Delivered, Acked, Requeued, Rejected, Republished, Replied:
				chosen = *role&aConsumer != 0 || queues[event.Queue]
			case StepBegan, Published, Answered:
				if *role&aLabel == 0 && named(h.Text(event.Actor), aLabel) {
					*role |= aLabel
				}
				fallthrough
			case StepEnded:
				chosen = *role&aLabel != 0
			case Left, Crashed, Disconnected, Reconnected:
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
