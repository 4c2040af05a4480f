package jetstream

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/tap"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
	"github.com/brokerlab/brokerlab/drivers/worker"
)

func (e *entrance) Outlook(ctx context.Context) (worker.Outlook, error) {
	id := e.consumer()
	info, err := e.session.consumerInfo(ctx, id.stream, id.name)
	if missing(err) {
		return worker.Outlook{}, nil
	} else if err != nil {
		return worker.Outlook{}, err
	}
	outlook := worker.Outlook{Deliveries: max(0, info.deliveryLimit())}
	if info.NumAckPending > 0 {
		outlook.Delay = slices.Max(append(info.Config.Backoff, info.Config.AckWait))
	}
	outlook.Due, err = e.Busy(ctx)
	return outlook, err
}

// extend tells the server that a delivery is still in work. If that fails the message comes again, as after any fault.
func (e *entrance) extend(reply string) {
	ctx, cancel := context.WithTimeout(e.session.ctx, time.Second)
	defer cancel()
	if conn, err := e.session.Shared(ctx, 0); err == nil {
		_ = conn.Publish(reply, []byte("+WPI"))
	}
}

// outputStream is the name of the lab's stream for a program's output.
const outputStream = "brokerlab-output"

// makeOutput makes a stream for the output, unless one has that name or takes that subject.
func (e *entrance) makeOutput(ctx context.Context) error {
	s, output := e.session, e.app.Output
	if output == "" {
		return nil
	}
	streams, err := e.streams(ctx)
	if err != nil || slices.ContainsFunc(streams, func(stream streamInfo) bool {
		return stream.Config.Name == output || wire.Overlap([]string{output}, stream.Config.Subjects)
	}) {
		return err
	}
	config := settings{"name": outputStream, "subjects": []string{output}, "num_replicas": int64(s.Plan.Topology.Size())}
	if err := s.configure(ctx, "", "STREAM.CREATE."+outputStream, config, config, nil); wire.RefusalIn(err) != nil {
		return worker.Unfit(fmt.Sprintf("its output %s is no stream, and no subject that a stream can take: %v", output, err))
	} else if err != nil {
		return err
	}
	s.inventory.outdate()
	return s.Spread(ctx)
}

func (e *entrance) streams(ctx context.Context) (streams []streamInfo, err error) {
	names, err := e.session.Streams(ctx)
	for i := 0; err == nil && i < len(names); i++ {
		var info streamInfo
		info, err = e.session.streamInfo(ctx, names[i])
		streams = append(streams, info)
	}
	return streams, err
}

func (e *entrance) Elsewhere(ctx context.Context, found func(worker.Resting)) error {
	id := e.consumer()
	var own []string // the subjects of the program's queue
	if info, err := e.session.consumerInfo(ctx, id.stream, id.name); err == nil {
		own = info.filters()
	} else if !missing(err) {
		return err
	}
	streams, err := e.streams(ctx)
	for i := 0; err == nil && i < len(streams); i++ {
		stream := &streams[i]
		if stream.State.Messages == 0 {
			continue
		}
		err = e.session.walk(ctx, stream.Config.Name, span{stream.State.FirstSeq, stream.State.LastSeq}, func(m *stored) bool {
			if name := stream.Config.Name; name != id.stream || !wire.Overlap([]string{m.Subject}, own) {
				found(e.resting(name, m))
			}
			return true
		})
	}
	return err
}

// resting describes a message of a stream. JetStream's dead letter is an advisory that names a message, which a team
// keeps in a stream.
func (e *entrance) resting(stream string, m *stored) worker.Resting {
	r := worker.Resting{Delivery: wire.Decode(&m.Msg), Queue: stream}
	if e.app.Output != "" && wire.Within(m.Subject, e.app.Output) {
		r.Queue = e.app.Output
	}
	var advisory struct {
		Stream, Consumer string
		Seq              uint64 `json:"stream_seq"`
	}
	ends := strings.Contains(m.Subject, ".MAX_DELIVERIES.") || strings.Contains(m.Subject, ".MSG_TERMINATED.")
	if id := e.consumer(); ends && json.Unmarshal(m.Data, &advisory) == nil && id == (cursorID{advisory.Stream, advisory.Consumer}) {
		last, _ := e.session.trail(id).at(advisory.Seq)
		r.N, r.Deaths = int(last.n), []drivers.Death{{Queue: e.app.Queue, Count: 1}}
	}
	return r
}

func (e *entrance) Capture(watcher worker.Watcher, made func(worker.Captured)) worker.Tap {
	return tap.Tap{Listener: wire.Captor{Watcher: watcher, Made: made, Answer: wire.JSON(settings{"stream": e.consumer().stream, "seq": 1})}}
}

func (e *entrance) Reaches(ctx context.Context, m worker.Captured) (bool, error) {
	id, subject := e.consumer(), []string{m.Topic}
	stream, err := e.session.streamInfo(ctx, id.stream)
	if err != nil {
		return false, err
	}
	if stream.Config.Transform != nil || len(stream.Config.origins()) > 0 { // the lab does not work out what a stream copies or renames
		return true, nil
	}
	consumer, err := e.session.consumerInfo(ctx, id.stream, id.name)
	return wire.Overlap(subject, stream.Config.Subjects) && wire.Overlap(subject, consumer.filters()), err
}
