package host

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/jsapi"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/tap"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wildcard"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
	"github.com/brokerlab/brokerlab/drivers/worker"
)

func (a *access) Outlook(ctx context.Context) (worker.Outlook, error) {
	id := a.consumer()
	info, err := a.host.js.ConsumerInfo(ctx, id)
	if jsapi.Missing(err) {
		return worker.Outlook{}, nil
	} else if err != nil {
		return worker.Outlook{}, err
	}
	outlook := worker.Outlook{Deliveries: max(0, info.DeliveryLimit())}
	if info.NumAckPending > 0 {
		outlook.Delay = slices.Max(append(info.Config.Backoff, info.Config.AckWait))
	}
	outlook.Due, err = a.Busy(ctx)
	return outlook, err
}

// extend tells the server that a delivery is still in work. If that fails the message comes again, as after any fault.
func (a *access) extend(reply string) {
	ctx, cancel := context.WithTimeout(a.host.account.Lifetime, time.Second)
	defer cancel()
	if conn, err := a.host.account.Shared(ctx, 0); err == nil {
		_ = conn.Publish(reply, []byte("+WPI"))
	}
}

// outputStream is the name of the lab's stream for a program's output.
const outputStream = "brokerlab-output"

// makeOutput makes a stream for the output, unless one has that name or takes that subject.
func (a *access) makeOutput(ctx context.Context) error {
	output := a.app.Output
	if output == "" {
		return nil
	}
	streams, err := a.streams(ctx)
	if err != nil || slices.ContainsFunc(streams, func(stream jsapi.StreamInfo) bool {
		return stream.Config.Name == output || wildcard.Overlap([]string{output}, stream.Config.Subjects)
	}) {
		return err
	}
	config := jsapi.Settings{"name": outputStream, "subjects": []string{output}, "num_replicas": int64(a.host.account.Plan.Topology.Size())}
	if err := a.host.js.Configure(ctx, "", "STREAM.CREATE."+outputStream, config, config, nil); wire.RefusalIn(err) != nil {
		return worker.Unfit(fmt.Sprintf("its output %s is no stream, and no subject that a stream can take: %v", output, err))
	} else if err != nil {
		return err
	}
	a.host.inventory.Invalidate()
	return a.host.account.Spread(ctx)
}

func (a *access) streams(ctx context.Context) (streams []jsapi.StreamInfo, err error) {
	names, err := a.host.account.Streams(ctx)
	for i := 0; err == nil && i < len(names); i++ {
		var info jsapi.StreamInfo
		info, err = a.host.js.StreamInfo(ctx, names[i])
		streams = append(streams, info)
	}
	return streams, err
}

func (a *access) Elsewhere(ctx context.Context, found func(worker.Resting)) error {
	id := a.consumer()
	var own []string // the subjects of the program's queue
	if info, err := a.host.js.ConsumerInfo(ctx, id); err == nil {
		own = info.Filters()
	} else if !jsapi.Missing(err) {
		return err
	}
	streams, err := a.streams(ctx)
	for i := 0; err == nil && i < len(streams); i++ {
		stream := &streams[i]
		if stream.State.Messages == 0 {
			continue
		}
		err = a.host.js.Walk(ctx, stream.Config.Name, jsapi.Span{First: stream.State.FirstSeq, Last: stream.State.LastSeq}, func(m *jsapi.Message) bool {
			if name := stream.Config.Name; name != id.Stream || !wildcard.Overlap([]string{m.Subject}, own) {
				found(a.resting(name, m))
			}
			return true
		})
	}
	return err
}

// resting describes a message of a stream. JetStream's dead letter is an advisory that names a message, which a team
// keeps in a stream.
func (a *access) resting(stream string, m *jsapi.Message) worker.Resting {
	r := worker.Resting{Delivery: wire.Decode(&m.Msg), Queue: stream}
	if a.app.Output != "" && wildcard.Within(m.Subject, a.app.Output) {
		r.Queue = a.app.Output
	}
	var advisory jsapi.Advisory
	ends := strings.Contains(m.Subject, ".MAX_DELIVERIES.") || strings.Contains(m.Subject, ".MSG_TERMINATED.")
	if id := a.consumer(); ends && json.Unmarshal(m.Data, &advisory) == nil && id == advisory.ConsumerID() {
		r.N, r.Deaths = a.host.cursors.Log(id).NumberAt(advisory.Seq), []drivers.Death{{Queue: a.app.Queue, Count: 1}}
	}
	return r
}

func (a *access) Capture(watcher worker.Watcher, made func(worker.Captured)) worker.Tap {
	return tap.Tap{Listener: tap.Captor{Watcher: watcher, Made: made, Answer: wire.JSON(jsapi.Settings{"stream": a.consumer().Stream, "seq": 1})}}
}

func (a *access) Reaches(ctx context.Context, m worker.Captured) (bool, error) {
	id, subject := a.consumer(), []string{m.Topic}
	stream, err := a.host.js.StreamInfo(ctx, id.Stream)
	if err != nil {
		return false, err
	}
	if stream.Config.Transform != nil || len(stream.Config.Origins()) > 0 { // the lab does not work out what a stream copies or renames
		return true, nil
	}
	consumer, err := a.host.js.ConsumerInfo(ctx, id)
	return wildcard.Overlap(subject, stream.Config.Subjects) && wildcard.Overlap(subject, consumer.Filters()), err
}
