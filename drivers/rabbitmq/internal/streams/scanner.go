package streams

import (
	"context"
	"fmt"
	"sync"

	"github.com/rabbitmq/rabbitmq-stream-go-client/pkg/stream"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/queue"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/server"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/streamconn"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/vhost"
)

// Scanner reads streams and asks about them, over the lab's own connections. It is safe for concurrent use.
type Scanner struct {
	vhost    *vhost.Vhost
	conns    *vhost.Conns
	scanning sync.Mutex // held during a scan, as a connection counts the chunks of one reader
}

// NewScanner returns the scanner of a vhost's streams.
func NewScanner(v *vhost.Vhost, conns *vhost.Conns) *Scanner { return &Scanner{vhost: v, conns: conns} }

var fromFirst = &drivers.Start{Kind: drivers.FromFirst}

// scan reads a stream to its end, and stores no offset. With no start it reads what the queue owes.
func (s *Scanner) scan(ctx context.Context, q *queue.Queue, part string, from *drivers.Start, found func(drivers.Delivery)) error {
	node, err := s.vhost.MemberOf(ctx, part, 0)
	if err != nil {
		return err
	}
	return s.scanOn(ctx, node, q, part, from, found)
}

// scanOn is scan on the copy of one node.
func (s *Scanner) scanOn(ctx context.Context, node int, q *queue.Queue, part string, from *drivers.Start, found func(drivers.Delivery)) (err error) {
	s.scanning.Lock()
	defer s.scanning.Unlock()
	conn, err := s.conns.StreamAdmin(ctx, node)
	if err != nil {
		return err
	}
	r := newReader(s.vhost, conn, drivers.Consumer{From: from}, q, part, func(d drivers.Delivery) {
		d.Receipt = nil
		found(d)
	})
	defer func() {
		r.pump.Leave()
		if err == nil {
			err = r.unsubscribe(ctx)
		} else {
			conn.Cut()
		}
		r.pump.End()
		r.pump.Wait() // found is not called after the scan returns
	}()
	if err := r.subscribe(ctx, false, func(string, map[string]any) {}); err != nil {
		return err
	}
	return kit.Until(ctx, func() (bool, error) {
		arrived, idle := r.pump.Arrived(), r.Backlog() == 0
		if !idle {
			return false, nil
		}
		err := r.collect(ctx)
		return r.pump.Arrived() == arrived, err
	})
}

// Resolve turns a message's number into its offset, by reading the stream. Where the message is in
// another shard, or gone, the next one stands for it.
func (s *Scanner) Resolve(ctx context.Context, from drivers.Start, q *queue.Queue, part string) (drivers.Start, error) {
	if from.Kind != drivers.FromMessage || q.Kind != queue.Stream {
		return from, nil
	}
	start, best := drivers.Start{Kind: drivers.FromNext}, int64(0)
	err := s.scan(ctx, q, part, fromFirst, func(d drivers.Delivery) {
		if n := int64(d.N); n >= from.Value && (best == 0 || n < best) {
			start, best = drivers.Start{Kind: drivers.FromOffset, Value: d.Offset}, n
		}
	})
	if err != nil {
		return from, fmt.Errorf("finding the offset of message %d: %w", from.Value, err)
	}
	return start, nil
}

// CaughtUp reports whether a node's copy of a stream has all that the leader has committed.
func (s *Scanner) CaughtUp(ctx context.Context, part string, node int) (bool, error) {
	if s.vhost.Plan.Topology.Size() <= 1 || s.vhost.Server.Attached != nil || s.vhost.OlderThan(streamStatsSince) {
		return true, nil
	}
	leader, err := s.vhost.LeaderOf(ctx, part)
	if err != nil || leader == node {
		return true, err
	}
	want, err := s.chunksOf(ctx, part, leader)
	if err != nil {
		return false, err
	}
	have, err := s.chunksOf(ctx, part, node)
	return have.committed >= want.committed, err
}

// awaitCommit waits until all that a stream has written is committed. Readers get only what is committed,
// and a leader that has just started learns that anew from its replicas.
func (s *Scanner) awaitCommit(ctx context.Context, part string) error {
	if !s.vhost.Plan.Faults || s.vhost.OlderThan(streamStatsSince) {
		return nil
	}
	return s.vhost.Explain(kit.Until(ctx, func() (bool, error) {
		leader, err := s.vhost.MemberOf(ctx, part, 0)
		if err != nil {
			return false, err
		}
		now, err := s.chunksOf(ctx, part, leader)
		return now.first == drivers.None || now.committed >= now.last, err
	}))
}

// streamStatsSince is the first version that answers a request for a stream's chunk ids.
const streamStatsSince = "3.11.0"

// chunks are the first offsets of a stream's chunks, or None.
type chunks struct{ first, committed, last int64 }

func (s *Scanner) chunksOf(ctx context.Context, part string, node int) (ids chunks, err error) {
	conn, err := s.conns.StreamAdmin(ctx, node)
	if err != nil {
		return ids, err
	}
	stats, err := streamconn.Call(ctx, conn, func(env *stream.Environment) (*stream.StreamStats, error) { return env.StreamStats(part) })
	if err != nil {
		return ids, err
	}
	// Each gives -1 beside its error, which only says that there is no such chunk.
	ids.first, _ = stats.FirstOffset()
	ids.committed, _ = stats.CommittedChunkId()
	ids.last, _ = stats.LastOffset() //nolint:staticcheck // deprecated for its name: it is the last chunk written
	return ids, nil
}

// ReadReplicas reads each running copy of a stream. The stream protocol serves a reader from the node that it is connected to.
func (s *Scanner) ReadReplicas(ctx context.Context, q *queue.Queue, found func(int, drivers.Delivery)) (nodes []int, err error) {
	if q.Kind != queue.Stream || len(q.Parts) != 1 || s.vhost.Server.Attached != nil {
		return nil, drivers.Skipped("Only a stream without shards, on nodes that the lab started, can be read copy by copy.")
	}
	state, exists, err := s.vhost.API.Queue(ctx, q.Parts[0])
	if err != nil {
		return nil, err
	}
	if !exists {
		return nil, &drivers.Refusal{Code: "404", Words: "no queue '" + q.Parts[0] + "'"}
	}
	for _, member := range state.Members {
		if node := server.NodeOf(member); s.vhost.IsUp(node) {
			if err := s.scanOn(ctx, node, q, q.Parts[0], fromFirst, func(d drivers.Delivery) { found(node, d) }); err != nil {
				return nil, kit.OwnTrouble("reading a replica", err) // one that is still starting turns readers away
			}
			nodes = append(nodes, node)
		}
	}
	return nodes, nil
}

// Length reads the stream. The broker's own figure lags, and counts offsets, some of which hold
// no message.
func (s *Scanner) Length(ctx context.Context, q *queue.Queue) (length int64, err error) {
	for _, part := range q.Parts {
		if err := s.scan(ctx, q, part, fromFirst, func(drivers.Delivery) { length++ }); err != nil {
			return 0, err
		}
	}
	return length, nil
}

// ReadOwed reads what a queue's readers would still get of one stream.
func (s *Scanner) ReadOwed(ctx context.Context, q *queue.Queue, part string, found func(drivers.Delivery)) error {
	if err := s.awaitCommit(ctx, part); err != nil {
		return err
	}
	return s.scan(ctx, q, part, nil, found)
}
