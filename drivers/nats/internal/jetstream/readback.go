package jetstream

import (
	"context"
	"fmt"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
)

// worthSkipping is about as many messages as can be read in the time that it takes to make a consumer.
const worthSkipping = 4096

// ReadBack reads the stream itself, which under limits retention keeps finished messages too. The state of the
// queue's consumers says which of its messages they will still deliver.
func (s *session) ReadBack(ctx context.Context, name string, found func(drivers.Delivery)) error {
	part := s.needed[name]
	if err := s.awaitCopies(ctx); err != nil {
		return err
	}
	own := s.portionOf(name)
	stream, err := s.streamInfo(ctx, own.stream)
	if err != nil || stream.State.Messages == 0 {
		return err
	}
	consumers, err := s.standings(ctx, name)
	if err != nil {
		return err
	}
	raw := s.isRawStream(name)
	if len(consumers) == 0 && !raw {
		s.Evidence.Note(fmt.Sprintf("At the end %s had no consumer, so nothing that the stream %s keeps counts as stored for it.", name, own.stream))
		return nil
	}
	for _, within := range without(span{max(stream.State.FirstSeq, own.start()), stream.State.LastSeq}, part.Skip) {
		err := s.scan(ctx, &stream, within, !part.SkipBodies, func(m *stored) {
			if own.has(m) {
				delivery := wire.Decode(&m.Msg)
				delivery.Offset = int64(m.seq)
				if at := takerOf(consumers, m); at != nil {
					delivery.Prospect = at.prospect(m.seq)
				} else if !raw {
					delivery.Prospect = drivers.Passed
				}
				found(delivery)
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *session) Narrow(name string, part drivers.Part) {
	if s.needed == nil {
		s.needed = map[string]drivers.Part{}
	}
	s.needed[name] = part
}

// portionOf goes by the filters that the lab asked for, if no survey has found the queue.
func (s *session) portionOf(name string) *portion {
	if known := s.surveyor.portions[name]; known != nil {
		return known
	}
	asked := claim{span: endless, selection: selection{filters: everything}}
	if q := s.queue(name); q != nil && len(q.cursors) > 0 {
		asked.filters = nil
		for _, c := range q.cursors {
			asked.filters = append(asked.filters, c.filters...)
		}
	}
	return &portion{stream: s.streamOf(name), claims: []claim{asked}}
}

// without returns the stretches of whole that are left when the long ones in skip are taken out.
func without(whole span, skip []drivers.Span) (left []span) {
	for _, gap := range skip {
		first, last := max(uint64(gap.First), whole.first), min(uint64(gap.Last), whole.last)
		if first > last || first > whole.first && last < whole.last && last-first < worthSkipping {
			continue
		}
		if first > whole.first {
			left = append(left, span{whole.first, first - 1})
		}
		whole.first = last + 1
	}
	if whole.first <= whole.last {
		left = append(left, whole)
	}
	return left
}
