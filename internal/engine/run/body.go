package run

import (
	"bytes"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
)

// numbering is the messages of one publish or request step.
type numbering struct {
	first int // the number of its first message
	scenario.Publish
}

// stepOf finds the step that sends message n, or returns nil.
func (s *script) stepOf(n int) *numbering {
	i, _ := slices.BinarySearchFunc(s.numberings, n, func(step numbering, n int) int { return step.first + step.Count - 1 - n })
	if i == len(s.numberings) || n < 1 {
		return nil
	}
	return &s.numberings[i]
}

// message returns one of the step's messages, without its body.
func (step *numbering) message(n int) drivers.Message {
	m := drivers.Message{N: n, Topic: step.fill(step.Topic, n), ID: step.fill(step.ID, n), Headers: step.Headers}
	shared := true
	for key, value := range step.Headers {
		if text, ok := value.(string); ok && strings.Contains(text, "{") {
			if shared {
				m.Headers, shared = maps.Clone(step.Headers), false
			}
			m.Headers[key] = step.fill(text, n)
		}
	}
	return m
}

// fill puts a message's number and key into a text.
func (step *numbering) fill(text string, n int) string {
	if step.Keys > 0 {
		text = strings.ReplaceAll(text, "{key}", strconv.Itoa((n-step.first)%step.Keys))
	}
	return numbered(text, n)
}

// giveBodies gives a batch fresh bodies, as a driver may keep them.
func (step *numbering) giveBodies(batch []drivers.Message) {
	if step.Body != nil {
		for i := range batch {
			batch[i].Body = []byte(step.fill(*step.Body, batch[i].N))
		}
		return
	}
	bodies := make([]byte, len(batch)*step.Size)
	for i := range batch {
		batch[i].Body = bodies[i*step.Size : (i+1)*step.Size : (i+1)*step.Size]
		fillBody(batch[i].Body, batch[i].N)
	}
}

// Unless its step has a text, a body is its message's number and a full stop, again and again: "12.12.12". So it has any size, and
// no other message's body or a shifted copy of its own can pass for it.

func bodyUnit(buffer []byte, n int) []byte {
	return append(strconv.AppendInt(buffer, int64(n), 10), '.')
}

func fillBody(body []byte, n int) {
	var unit [24]byte
	for filled := copy(body, bodyUnit(unit[:0], n)); filled < len(body); {
		filled += copy(body[filled:], body[:filled])
	}
}

// numberIn finds a message's number in its body, for a delivery that has lost the lab's header. It returns 0 if there is none.
func (s *script) numberIn(body []byte) int {
	const maxDigits = 9
	for _, step := range s.numberings {
		at := 0
		if step.Body != nil {
			at = strings.Index(*step.Body, "{n}")
		}
		for digits := 1; at >= 0 && digits <= maxDigits && at+digits <= len(body); digits++ {
			n, err := strconv.Atoi(string(body[at : at+digits]))
			if err == nil && s.stepOf(n) != nil && s.checkBody(&drivers.Delivery{N: n, Body: body}) == facts.Intact {
				return n
			}
		}
	}
	return 0
}

// checkBody compares a body that has arrived with the one that was sent.
func (s *script) checkBody(d *drivers.Delivery) facts.Body {
	step := s.stepOf(d.N)
	switch {
	case step == nil:
		return facts.Intact
	case step.Body != nil && string(d.Body) == step.fill(*step.Body, d.N):
		return facts.Intact
	case step.Body != nil:
		return facts.Damaged
	}
	var buffer [24]byte
	unit := bodyUnit(buffer[:0], d.N)
	head := min(len(unit), step.Size)
	if len(d.Body) != step.Size || !bytes.Equal(d.Body[:head], unit[:head]) || !bytes.Equal(d.Body[head:], d.Body[:step.Size-head]) {
		return facts.Damaged
	}
	return facts.Intact
}
