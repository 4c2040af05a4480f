package survey

import (
	"cmp"
	"math"
	"slices"

	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/jsapi"
)

var (
	everything  = []string{">"}
	wholeStream = jsapi.Span{First: 0, Last: math.MaxUint64}
)

// selection is the subjects that a queue takes from its stream.
type selection struct {
	filters []string
	// The queue that has its stream's name takes the rest too: all but these subjects. Otherwise a message
	// that comes by an update, a source or a transform, and that no consumer wants, would be nobody's.
	rest   bool
	allBut []string
}

func (s *selection) takesRest(at jsapi.Address) bool {
	return s.rest && (at.IsPattern || !at.Matches(s.allBut))
}

// period is a selection, and the span of the stream for which it held.
type period struct {
	selection
	jsapi.Span
}

// Scope is the messages of a stream that are, or were, a queue's.
type Scope struct {
	Stream  string
	periods []period
	current bool // the last period has not ended
}

// Has reports whether a message of the stream is the queue's.
func (s *Scope) Has(m *jsapi.Message) bool {
	at := jsapi.Address{Subject: m.Subject}
	return slices.ContainsFunc(s.periods, func(p period) bool {
		return p.First <= m.Seq && m.Seq <= p.Last && (at.Matches(p.filters) || p.takesRest(at))
	})
}

// enter makes a selection the current one, when the stream ends at lastSeq and the queue's consumers have
// passed position. It reports whether that can give the queue messages that the stream has already.
func (s *Scope) enter(now selection, position, lastSeq uint64) (reachesBack bool) {
	first := position + 1
	if s.current {
		before := s.periods[len(s.periods)-1].selection
		if slices.Equal(before.filters, now.filters) {
			if slices.Equal(before.allBut, now.allBut) {
				return false
			}
			first = lastSeq + 1
		}
	}
	s.close(lastSeq)
	s.periods, s.current = append(s.periods, period{now, jsapi.Span{First: first, Last: wholeStream.Last}}), true
	return first <= lastSeq
}

func (s *Scope) close(lastSeq uint64) {
	if s.current {
		s.periods[len(s.periods)-1].Last, s.current = lastSeq, false
	}
}

// Start is the earliest sequence that can be the queue's.
func (s *Scope) Start() uint64 {
	return slices.MinFunc(s.periods, func(a, b period) int { return cmp.Compare(a.First, b.First) }).First
}
