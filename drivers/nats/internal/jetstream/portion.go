package jetstream

import (
	"cmp"
	"math"
	"slices"
)

var (
	everything = []string{">"}
	endless    = span{0, math.MaxUint64}
)

// selection is the subjects that a queue takes from its stream.
type selection struct {
	filters []string
	// The queue that has its stream's name takes the rest too: all but these subjects. Otherwise a message
	// that comes by an update, a source or a transform, and that no consumer wants, would be nobody's.
	rest   bool
	allBut []string
}

func (s *selection) takesRest(at address) bool { return s.rest && (at.vague || !at.matches(s.allBut)) }

// claim is a selection, and the stretch of the stream for which it held.
type claim struct {
	selection
	span
}

// portion is the messages of a stream that are, or were, a queue's.
type portion struct {
	stream string
	claims []claim
	open   bool // the last claim still holds
}

func (p *portion) has(m *stored) bool {
	at := address{subject: m.Subject}
	return slices.ContainsFunc(p.claims, func(c claim) bool {
		return c.first <= m.seq && m.seq <= c.last && (at.matches(c.filters) || c.takesRest(at))
	})
}

// take makes a selection the current one, when the stream ends at lastSeq and the queue's consumers have
// passed position. It reports whether that can give the queue messages that the stream has already.
func (p *portion) take(now selection, position, lastSeq uint64) (reachesBack bool) {
	first := position + 1
	if p.open {
		before := p.claims[len(p.claims)-1].selection
		if slices.Equal(before.filters, now.filters) {
			if slices.Equal(before.allBut, now.allBut) {
				return false
			}
			first = lastSeq + 1
		}
	}
	p.close(lastSeq)
	p.claims, p.open = append(p.claims, claim{now, span{first, endless.last}}), true
	return first <= lastSeq
}

func (p *portion) close(lastSeq uint64) {
	if p.open {
		p.claims[len(p.claims)-1].last, p.open = lastSeq, false
	}
}

// start is the earliest sequence that can be the queue's.
func (p *portion) start() uint64 {
	return slices.MinFunc(p.claims, func(a, b claim) int { return cmp.Compare(a.first, b.first) }).first
}
