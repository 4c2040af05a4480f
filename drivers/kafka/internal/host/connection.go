package host

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/drivers/kafka/internal/wire"
	"github.com/brokerlab/brokerlab/drivers/worker"
)

// run is one life of a process.
type run struct {
	first        bool
	members      map[string]member       // by id
	fetched      map[wire.Partition]bool // it has had a position there
	next         wire.Offsets            // to fetch from any later offset is to skip records
	uncommitted  map[wire.Partition]bool // its group had no position there when it last asked
	held         map[place]*holding      // what it has fetched, and no commit that the broker has taken has passed
	transactions map[string]*transaction // the open ones, by id
}

func newRun(first bool) *run {
	return &run{
		first: first, members: map[string]member{}, fetched: map[wire.Partition]bool{}, next: wire.Offsets{},
		uncommitted: map[wire.Partition]bool{}, held: map[place]*holding{}, transactions: map[string]*transaction{},
	}
}

// hasShareOf reports whether the run has been given a partition of a topic.
func (r *run) hasShareOf(topic string) bool {
	for at := range r.next {
		if at.Topic == topic {
			return true
		}
	}
	return false
}

// connection is a [tap.Listener].
type connection struct {
	*Access
	run     *run
	watcher worker.LogWatcher

	fetching  wire.Offsets                  // in a fetch session, a request names only the offsets that have changed
	pending   map[kmsg.Request]wire.Offsets // of the fetches and commits that await their answers
	publishes map[kmsg.Request][]publish
}

func newConnection(a *Access, r *run, watcher worker.LogWatcher) *connection {
	return &connection{
		Access: a, run: r, watcher: watcher, fetching: wire.Offsets{},
		pending: map[kmsg.Request]wire.Offsets{}, publishes: map[kmsg.Request][]publish{},
	}
}

func (c *connection) Request(ctx context.Context, request kmsg.Request) {
	switch r := request.(type) {
	case *kmsg.MetadataRequest:
		c.makeNamed(ctx, r)
	case *kmsg.JoinGroupRequest:
		c.removeDead(ctx, r.Group)
	case *kmsg.ConsumerGroupHeartbeatRequest:
		c.removeDead(ctx, r.Group)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch r := request.(type) {
	case *kmsg.FetchRequest:
		c.fetch(r)
	case *kmsg.OffsetCommitRequest:
		c.commit(r, c.offsetsOf(r))
	case *kmsg.TxnOffsetCommitRequest:
		c.addToTransaction(r)
	case *kmsg.EndTxnRequest:
		if r.Commit {
			c.commit(r, c.run.transaction(r.TransactionalID).offsets)
		} else {
			delete(c.run.transactions, r.TransactionalID)
		}
	case *kmsg.ProduceRequest:
		c.produce(r)
	}
}

func (c *connection) Response(_ context.Context, request kmsg.Request, response kmsg.Response) {
	c.mu.Lock()
	defer c.mu.Unlock()
	offsets := c.pending[request]
	delete(c.pending, request)
	switch r := response.(type) {
	case *kmsg.MetadataResponse:
		c.learnIDs(r)
	case *kmsg.OffsetFetchResponse:
		c.positions(request.(*kmsg.OffsetFetchRequest), r)
	case *kmsg.FetchResponse:
		c.deliver(request.(*kmsg.FetchRequest), r, offsets)
	case *kmsg.OffsetCommitResponse:
		for _, topic := range r.Topics {
			for _, p := range topic.Partitions {
				at := wire.Partition{Topic: c.nameOf(topic.Topic, topic.TopicID), Index: p.Partition}
				c.answered(wire.Offsets{at: offsets[at]}, p.ErrorCode == 0)
			}
		}
	case *kmsg.EndTxnResponse:
		c.answered(offsets, r.ErrorCode == 0)
		if r.ErrorCode == 0 {
			c.run.endTransaction(request.(*kmsg.EndTxnRequest).TransactionalID)
		}
	case *kmsg.ProduceResponse:
		c.confirm(request.(*kmsg.ProduceRequest), r)
	case *kmsg.JoinGroupResponse:
		asked := request.(*kmsg.JoinGroupRequest)
		c.stirred = time.Now()
		c.joined(member{c.use(c.run, asked.Group), r.MemberID, time.Duration(asked.SessionTimeoutMillis) * time.Millisecond}, asked.InstanceID)
	case *kmsg.HeartbeatResponse:
		c.beat(request.(*kmsg.HeartbeatRequest).Group, r.ErrorCode)
	case *kmsg.ConsumerGroupHeartbeatResponse:
		asked := request.(*kmsg.ConsumerGroupHeartbeatRequest)
		if asked.MemberEpoch == 0 && r.MemberID != nil {
			g := c.use(c.run, asked.Group)
			c.stirred, g.newProtocol = time.Now(), true
			c.joined(member{group: g, id: *r.MemberID}, asked.InstanceID)
		}
		c.beat(asked.Group, r.ErrorCode)
	}
}

// joined leaves out a static member, whose successor takes its place at once.
func (c *connection) joined(m member, instance *string) {
	if m.id != "" && (instance == nil || *instance == "") {
		c.run.members[m.id] = m
	}
}

// beat counts a copy as reading that stands by in the queue's group, as the others may have all of its partitions.
func (c *connection) beat(group string, code int16) {
	if code == 0 && len(c.runs) > 1 && !c.run.hasShareOf(c.topic) && c.use(c.run, group).topics[c.topic] {
		c.watcher.Reading()
	}
}
