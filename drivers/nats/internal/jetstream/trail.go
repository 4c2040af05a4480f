package jetstream

import (
	"sync"

	"github.com/brokerlab/brokerlab/drivers"
)

// trail is what the lab has seen of a JetStream consumer's deliveries, to its own clients and to programs. The server
// tells how many messages await an ack, but neither which they are nor how often each has been sent.
type trail struct {
	mu    sync.Mutex
	seen  uint64 // how many deliveries
	bySeq map[uint64]trace
}

// trace is the latest that was seen of one message.
type trace struct {
	n, attempt int32
	end        ending
}

// ending is how a consumer came to be done with a message.
type ending uint8

const (
	open ending = iota
	acked
	passed // acked on arrival or by another message's ack, and no handler has finished it
	rejected
	outOfDeliveries // by the server's advisory
)

func (s *session) trail(id cursorID) *trail {
	t, known := s.trails.Load(id)
	if !known {
		t, _ = s.trails.LoadOrStore(id, &trail{bySeq: map[uint64]trace{}})
	}
	return t.(*trail)
}

func (t *trail) delivered(seq uint64, n, attempt int, end ending) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.seen++
	if last := t.bySeq[seq]; end == open && attempt > int(last.attempt) { // it may have been on its way when the message ended
		end = last.end
	}
	t.bySeq[seq] = trace{int32(n), int32(attempt), end}
}

// ended notes how a message ended. The server passes over what comes after the first end, but a handler may still finish it.
func (t *trail) ended(seq uint64, end ending) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if last := t.bySeq[seq]; last.end == open || end == acked {
		last.end = end
		t.bySeq[seq] = last
	}
}

func (t *trail) at(seq uint64) (last trace, seen uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.bySeq[seq], t.seen
}

// openAfter counts the messages past a sequence that were seen delivered, and have not ended.
func (t *trail) openAfter(floor uint64) (count int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for seq, last := range t.bySeq {
		if seq > floor && last.end == open {
			count++
		}
	}
	return count
}

func (s *session) Spent(name string) map[int]drivers.Prospect {
	spent := map[int]drivers.Prospect{}
	for _, id := range s.consumerIDs(name) {
		t, buffered := s.trail(id), s.buffered(id)
		t.mu.Lock()
		for seq, last := range t.bySeq {
			switch {
			case last.n == 0, last.end != passed && last.end != outOfDeliveries:
			case buffered[seq]:
				spent[int(last.n)] = drivers.Buffered
			case last.end == passed:
				spent[int(last.n)] = drivers.Passed
			default:
				spent[int(last.n)] = drivers.GivenUp
			}
		}
		t.mu.Unlock()
	}
	return spent
}

// buffered returns the sequences that live clients have in line for their handlers.
func (s *session) buffered(id cursorID) map[uint64]bool {
	seqs := map[uint64]bool{}
	if c := s.cursor(id); c != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		for p := range c.pullers {
			for _, d := range p.waiting {
				seqs[d.seq] = true
			}
		}
	}
	return seqs
}
