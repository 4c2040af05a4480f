package jetstream

import (
	"context"
	"fmt"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/consume"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/jsapi"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/queues"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/survey"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
)

// reader counts and reads what the streams keep for a queue. Only the steps use it.
type reader struct {
	evidence drivers.Recorder
	js       *jsapi.Client
	links    *jsapi.Links
	cursors  *consume.Cursors
	queues   *queues.Registry
	scopeOf  func(queue string) *survey.Scope
	needed   map[string]drivers.Part // by queue, what its last read must bring
}

// stored counts the messages in a queue's stream or, where others share that, those which the stream keeps for this queue.
func (r *reader) stored(ctx context.Context, name string) (int64, error) {
	stream, err := r.js.StreamInfo(ctx, r.queues.StreamOf(name))
	if st := r.queues.Planned(name); err != nil || r.queues.IsRawStream(name) || st != nil && !st.Shared {
		return stream.State.Messages, err
	}
	consumers, err := r.cursors.States(ctx, r.queues.ConsumerIDs(name))
	if err != nil {
		return 0, err
	}
	if len(consumers) == 0 { // the consumer is gone, so return the server's own refusal
		_, err := r.js.ConsumerInfo(ctx, jsapi.ConsumerID{Stream: stream.Config.Name, Name: r.queues.ConsumerIDs(name)[0].Name})
		return 0, err
	}
	at := consumers[0] // a sharded queue never shares its stream
	count, err := r.js.CountMatching(ctx, stream.Config.Name, at.Filters())
	if err != nil || stream.Config.Retention != "interest" {
		return count, err
	}
	// What this consumer has acked or rejected is kept only for its neighbours.
	err = r.js.Walk(ctx, stream.Config.Name, jsapi.Span{First: max(stream.State.FirstSeq, 1), Last: at.Delivered.Seq}, func(m *jsapi.Message) bool {
		if consume.StateFor(consumers, m) != nil && at.Released(m.Seq) {
			count--
		}
		return true
	})
	return max(count, 0), err
}

func (r *reader) narrow(name string, part drivers.Part) { r.needed[name] = part }

// readBack reads the stream itself, which under limits retention keeps finished messages too. The state of the
// queue's consumers says which of its messages they will still deliver.
func (r *reader) readBack(ctx context.Context, name string, found func(drivers.Delivery)) error {
	part := r.needed[name]
	if err := r.links.Await(ctx); err != nil {
		return err
	}
	own := r.scopeOf(name)
	stream, err := r.js.StreamInfo(ctx, own.Stream)
	if err != nil || stream.State.Messages == 0 {
		return err
	}
	consumers, err := r.cursors.States(ctx, r.queues.ConsumerIDs(name))
	if err != nil {
		return err
	}
	raw := r.queues.IsRawStream(name)
	if len(consumers) == 0 && !raw {
		r.evidence.Note(fmt.Sprintf("At the end %s had no consumer, so nothing that the stream %s keeps counts as stored for it.", name, own.Stream))
		return nil
	}
	for _, within := range without(jsapi.Span{First: max(stream.State.FirstSeq, own.Start()), Last: stream.State.LastSeq}, part.Skip) {
		err := r.js.Scan(ctx, &stream, within, !part.SkipBodies, func(m *jsapi.Message) {
			if own.Has(m) {
				delivery := wire.Decode(&m.Msg)
				delivery.Offset = int64(m.Seq)
				if at := consume.StateFor(consumers, m); at != nil {
					delivery.Prospect = at.Prospect(m.Seq)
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

// withheld finds nothing, as a stream shows all that it keeps. But one that lags may have more to come.
func (r *reader) withheld(_ context.Context, name string) (int64, error) {
	return 0, r.links.CheckCaughtUp(r.queues.StreamOf(name))
}

func (r *reader) spent(name string) map[int]drivers.Prospect {
	return r.cursors.Spent(r.queues.ConsumerIDs(name))
}

func (r *reader) readReplicas(ctx context.Context, name string, found func(int, drivers.Delivery)) ([]int, error) {
	return r.js.ReadReplicas(ctx, r.queues.StreamOf(name), found)
}

// worthSkipping is about as many messages as can be read in the time that it takes to make a consumer.
const worthSkipping = 4096

// without returns the spans of whole that are left when the long ones in skip are taken out.
func without(whole jsapi.Span, skip []drivers.Span) (left []jsapi.Span) {
	for _, gap := range skip {
		first, last := max(uint64(gap.First), whole.First), min(uint64(gap.Last), whole.Last)
		if first > last || first > whole.First && last < whole.Last && last-first < worthSkipping {
			continue
		}
		if first > whole.First {
			left = append(left, jsapi.Span{First: whole.First, Last: first - 1})
		}
		whole.First = last + 1
	}
	if whole.First <= whole.Last {
		left = append(left, whole)
	}
	return left
}
