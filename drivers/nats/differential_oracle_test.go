package nats_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"sync"
	"time"

	client "github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/server"
	"github.com/brokerlab/brokerlab/internal/base/poll"
)

// oracle is a bare client in a cell's account, which shares no code with the driver. Before the lab counts, it only
// reads the streams. Once the lab has left, it learns what each queue will still deliver by taking all of it.
type oracle struct {
	*story
	conn *client.Conn
	js   jetstream.JetStream

	kept   map[string]map[uint64]keptMessage // by stream and sequence
	looked map[string]*sight                 // by queue
	err    error

	mu       sync.Mutex
	gaveUpOn map[string]map[uint64]bool // by queue, the sequences of its max-deliveries advisories
}

type keptMessage struct {
	n      int
	diedIn string
}

// sight is what the oracle has learnt of one queue.
type sight struct {
	sent      uint64          // its consumer had come to this sequence
	comes     map[int]bool    // it still delivered these
	announced map[uint64]bool // the server had given up on these before the lab counted
}

// observed is a driver whose sessions let the oracle look before the lab does, and after.
type observed struct {
	drivers.Driver
	*oracle
}

type jetStreamSession interface {
	drivers.Session
	drivers.Extras[drivers.SessionExtras]
}

type observedSession struct {
	jetStreamSession
	*oracle
}

func (d observed) Open(ctx context.Context, on drivers.Server, cell drivers.Cell, evidence drivers.Recorder) (drivers.Session, error) {
	if err := d.join(on, cell.Name); err != nil {
		return nil, err
	}
	inner, err := d.Driver.Open(ctx, on, cell, evidence)
	if err != nil {
		d.conn.Close()
		return nil, err
	}
	return observedSession{inner.(jetStreamSession), d.oracle}, nil
}

func (s observedSession) Stored(ctx context.Context, queue string) (int64, error) {
	if s.kept == nil {
		s.err = s.look(ctx)
	}
	return s.jetStreamSession.Stored(ctx, queue)
}

func (s observedSession) Close(ctx context.Context) error {
	defer s.conn.Close()
	if s.kept != nil && s.err == nil {
		s.err = s.checkUndisturbed(ctx)
	}
	err := s.jetStreamSession.Close(ctx)
	for _, q := range s.queues {
		if s.kept != nil && s.err == nil && !q.deleted {
			s.err = s.takeAll(ctx, q)
		}
	}
	heard := make(chan struct{}) // once the advisories so far have been noted
	if s.conn.Barrier(func() { close(heard) }) == nil {
		<-heard
	}
	return err
}

func (o *oracle) join(on drivers.Server, account string) error {
	o.kept, o.looked, o.err, o.gaveUpOn = nil, map[string]*sight{}, nil, map[string]map[uint64]bool{}
	for _, q := range o.queues {
		o.gaveUpOn[q.name] = map[uint64]bool{}
	}
	url, options, err := server.Endpoint(on, account, 0)
	if err == nil {
		o.conn, err = client.Connect(url, append(options, client.NoReconnect())...)
	}
	if err != nil {
		return err
	}
	o.js, err = jetstream.New(o.conn)
	_, failure := o.conn.Subscribe("$JS.EVENT.ADVISORY.CONSUMER.MAX_DELIVERIES.>", func(m *client.Msg) {
		var advisory struct {
			Consumer string
			Seq      uint64 `json:"stream_seq"`
		}
		o.mu.Lock()
		defer o.mu.Unlock()
		if json.Unmarshal(m.Data, &advisory) == nil {
			o.gaveUpOn[advisory.Consumer][advisory.Seq] = true
		}
	})
	return errors.Join(err, failure, o.conn.Flush())
}

func numberOf(body []byte) int {
	digits, _, _ := strings.Cut(string(body), ".")
	n, _ := strconv.Atoi(digits) // 0 matches no message
	return n
}

// read gets each message of each stream by its sequence, which no consumer notices. It reports whether some will soon expire.
func (o *oracle) read(ctx context.Context) (kept map[string]map[uint64]keptMessage, expiring bool, err error) {
	kept = map[string]map[uint64]keptMessage{}
	names := o.js.StreamNames(ctx)
	for name := range names.Name() {
		stream, err := o.js.Stream(ctx, name)
		if err != nil {
			return nil, false, err
		}
		info := stream.CachedInfo()
		kept[name] = map[uint64]keptMessage{}
		for seq := max(info.State.FirstSeq, 1); seq <= info.State.LastSeq; seq++ {
			m, err := stream.GetMsg(ctx, seq)
			if errors.Is(err, jetstream.ErrMsgNotFound) {
				continue
			} else if err != nil {
				return nil, false, err
			}
			kept[name][seq] = keptMessage{numberOf(m.Data), m.Header.Get("Brokerlab-Died-In")}
			expiring = expiring || info.Config.MaxAge == shortAge || m.Header.Get("Nats-TTL") != ""
		}
	}
	return kept, expiring, names.Err()
}

var oraclePace = poll.Doubling(10*time.Millisecond, 50*time.Millisecond)

func (o *oracle) look(ctx context.Context) error {
	err := poll.Until(ctx, oraclePace, func() (done bool, err error) {
		var expiring bool
		o.kept, expiring, err = o.read(ctx)
		return !expiring, err
	})
	for _, q := range o.queues {
		o.mu.Lock()
		seen := &sight{comes: map[int]bool{}, announced: maps.Clone(o.gaveUpOn[q.name])}
		o.mu.Unlock()
		if o.looked[q.name] = seen; err == nil && !q.deleted {
			var c jetstream.Consumer
			if c, err = o.js.Consumer(ctx, q.storyStream.name, q.name); err == nil {
				seen.sent = c.CachedInfo().Delivered.Stream
			}
		}
	}
	return err
}

// checkUndisturbed fails if the lab's last read has taken a message, or made a consumer move on.
func (o *oracle) checkUndisturbed(ctx context.Context) error {
	now, _, err := o.read(ctx)
	for _, q := range o.queues {
		if stream := q.storyStream.name; err == nil && !maps.Equal(now[stream], o.kept[stream]) {
			err = fmt.Errorf("%s had %v before the last read, and has %v after it", stream, o.kept[stream], now[stream])
		}
	}
	return err
}

// takeAll pulls until the consumer has nothing more. It puts each message off for an hour, as an ack could cover others.
func (o *oracle) takeAll(ctx context.Context, q *storyQueue) error {
	c, err := o.js.Consumer(ctx, q.storyStream.name, q.name)
	if err != nil {
		return err
	}
	inbox, err := o.conn.SubscribeSync(client.NewInbox())
	if err != nil {
		return err
	}
	next := fmt.Sprintf("$JS.API.CONSUMER.MSG.NEXT.%s.%s", q.storyStream.name, q.name)
	if err := o.conn.PublishRequest(next, inbox.Subject, []byte(`{"batch": 1000}`)); err != nil {
		return err
	}
	comes, acks := o.looked[q.name].comes, c.CachedInfo().Config.AckPolicy != jetstream.AckNonePolicy
	return poll.Until(ctx, oraclePace, func() (bool, error) {
		info, err := c.Info(ctx)
		if err != nil {
			return false, err
		}
		// The refusal of a malformed pull comes behind the deliveries and advisories so far.
		if err := o.conn.PublishRequest(next, inbox.Subject, []byte("{")); err != nil {
			return false, err
		}
		for {
			m, err := inbox.NextMsgWithContext(ctx)
			if err != nil {
				return false, err
			} else if len(m.Data) == 0 {
				break
			}
			if comes[numberOf(m.Data)] = true; acks {
				if err := m.NakWithDelay(time.Hour); err != nil {
					return false, err
				}
			}
		}
		return info.NumPending == 0 && (!acks || info.NumAckPending == len(comes)), nil
	})
}
