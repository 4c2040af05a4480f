package consume

import "sync"

// Log is what the lab has seen of a JetStream consumer's deliveries, to its own clients and to programs. The server
// tells how many messages await an ack, but neither which they are nor how often each has been sent.
type Log struct {
	mu    sync.Mutex
	seen  uint64 // how many deliveries
	bySeq map[uint64]entry
}

// entry is the latest that was seen of one message.
type entry struct {
	n, attempt int32
	end        Ending
}

// Ending is how a consumer came to be done with a message.
type Ending uint8

// The endings.
const (
	Open Ending = iota
	Acked
	passed // acked on arrival or by another message's ack, and no handler has finished it
	Rejected
	outOfDeliveries // by the server's advisory
)

// Delivered enters a delivery of message n.
func (l *Log) Delivered(seq uint64, n, attempt int, end Ending) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.seen++
	if last := l.bySeq[seq]; end == Open && attempt > int(last.attempt) { // it may have been on its way when the message ended
		end = last.end
	}
	l.bySeq[seq] = entry{int32(n), int32(attempt), end}
}

// Ended notes how a message ended. The server passes over what comes after the first end, but a handler may still finish it.
func (l *Log) Ended(seq uint64, end Ending) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if last := l.bySeq[seq]; last.end == Open || end == Acked {
		last.end = end
		l.bySeq[seq] = last
	}
}

func (l *Log) at(seq uint64) (last entry, seen uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.bySeq[seq], l.seen
}

// NumberAt returns the number of the message that was delivered with a sequence, or 0.
func (l *Log) NumberAt(seq uint64) int {
	last, _ := l.at(seq)
	return int(last.n)
}

// openAfter counts the messages past a sequence that were seen delivered, and have not ended.
func (l *Log) openAfter(floor uint64) (count int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for seq, last := range l.bySeq {
		if seq > floor && last.end == Open {
			count++
		}
	}
	return count
}
