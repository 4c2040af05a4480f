package jetstream

import (
	"context"

	"github.com/brokerlab/brokerlab/drivers"
)

// Stored counts the messages in a queue's stream or, where others share that, those which the stream keeps for this queue.
func (s *session) Stored(ctx context.Context, name string) (int64, error) {
	stream, err := s.streamInfo(ctx, s.streamOf(name))
	if st := s.streams[name]; err != nil || s.isRawStream(name) || st != nil && !st.shared {
		return stream.State.Messages, err
	}
	consumers, err := s.standings(ctx, name)
	if err != nil {
		return 0, err
	}
	if len(consumers) == 0 { // the server's refusal says so best
		_, err := s.consumerInfo(ctx, stream.Config.Name, s.consumerIDs(name)[0].name)
		return 0, err
	}
	at := consumers[0] // a sharded queue never shares its stream
	count, err := s.countMatching(ctx, stream.Config.Name, at.filters())
	if err != nil || stream.Config.Retention != "interest" {
		return count, err
	}
	// What this consumer has acked or rejected is kept only for its neighbours.
	err = s.walk(ctx, stream.Config.Name, span{max(stream.State.FirstSeq, 1), at.Delivered.Seq}, func(m *stored) bool {
		last, _ := at.trail.at(m.seq)
		if takerOf(consumers, m) != nil && (last.end == rejected || at.onServer(m.seq) == drivers.Passed) {
			count--
		}
		return true
	})
	return max(count, 0), err
}

// countMatching counts a stream's messages that match some filters, which do not overlap.
func (s *session) countMatching(ctx context.Context, stream string, filters []string) (count int64, err error) {
	for _, filter := range filters {
		for offset, more := 0, true; more; {
			var page struct {
				Total int
				State struct{ Subjects map[string]int64 }
			}
			if err := s.API(ctx, "STREAM.INFO."+stream, settings{"subjects_filter": filter, "offset": offset}, &page); err != nil {
				return 0, err
			}
			for _, messages := range page.State.Subjects {
				count += messages
			}
			offset += len(page.State.Subjects)
			more = len(page.State.Subjects) > 0 && offset < page.Total
		}
	}
	return count, nil
}
