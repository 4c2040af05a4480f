package host

import (
	"maps"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kafka/internal/wire"
	"github.com/brokerlab/brokerlab/drivers/worker"
)

// jump is a stretch of a partition that a run has passed over without fetching it.
type jump struct {
	wire.Partition
	from, to int64
	atEnd    bool
	watcher  worker.LogWatcher
}

const noCommit = -1

// positions notes where a run is told to begin. An established group has been there since its topics were empty, so it is
// told their start where it has yet to commit. Else every drill would also be one of a new group.
func (c *connection) positions(request *kmsg.OffsetFetchRequest, response *kmsg.OffsetFetchResponse) {
	inQueuesGroup := false
	tell := func(group string, at wire.Partition, code int16, offset *int64) {
		if code != 0 {
			return
		}
		g := c.use(c.run, group)
		g.topics[at.Topic] = true
		inQueuesGroup = inQueuesGroup || g.topics[c.topic]
		if *offset == noCommit && g.established {
			*offset = 0
		}
		c.run.next[at], c.run.uncommitted[at] = max(c.run.next[at], *offset), *offset == noCommit
	}
	for _, topic := range response.Topics {
		for i, p := range topic.Partitions {
			tell(request.Group, wire.Partition{Topic: topic.Topic, Index: p.Partition}, p.ErrorCode|response.ErrorCode, &topic.Partitions[i].Offset)
		}
	}
	for _, group := range response.Groups {
		for _, topic := range group.Topics {
			for i, p := range topic.Partitions {
				at := wire.Partition{Topic: c.nameOf(topic.Topic, topic.TopicID), Index: p.Partition}
				tell(group.Group, at, p.ErrorCode|group.ErrorCode, &topic.Partitions[i].Offset)
			}
		}
	}
	if inQueuesGroup && !c.run.hasShareOf(c.topic) {
		c.watcher.Sidelined()
	}
}

func (c *connection) fetch(request *kmsg.FetchRequest) {
	for _, topic := range request.Topics {
		name := c.nameOf(topic.Topic, topic.TopicID)
		if !c.read[name] {
			c.read[name], c.stirred = true, time.Now()
		}
		for _, p := range topic.Partitions {
			at := wire.Partition{Topic: name, Index: p.Partition}
			if next := c.run.next[at]; p.FetchOffset > next && c.follows(name) {
				c.jumps = append(c.jumps, &jump{at, next, p.FetchOffset, c.run.uncommitted[at], c.watcher})
			}
			c.fetching[at], c.run.next[at], c.run.fetched[at] = p.FetchOffset, max(c.run.next[at], p.FetchOffset), true
		}
	}
	c.pending[request] = maps.Clone(c.fetching)
	c.learnTopic(c.watcher)
	for at := range c.fetching {
		if at.Topic == c.topic {
			if c.began.IsZero() {
				c.began = time.Now()
			}
			c.watcher.Reading()
			return
		}
	}
}

// deliver reads a response as the client will, which passes over the part of a batch that it has not asked for.
func (c *connection) deliver(request *kmsg.FetchRequest, response *kmsg.FetchResponse, asked wire.Offsets) {
	for _, topic := range response.Topics {
		name := c.nameOf(topic.Topic, topic.TopicID)
		for i := 0; i < len(topic.Partitions) && c.follows(name); i++ {
			at := wire.Partition{Topic: name, Index: topic.Partitions[i].Partition}
			records, next := recordsOf(at, topic.Partitions[i], asked[at], request.IsolationLevel == 1)
			c.run.next[at] = max(c.run.next[at], next)
			for _, fetched := range records {
				here := place{at, fetched.Offset}
				n := c.watcher.Delivered(c.delivery(fetched))
				c.records[here], c.run.held[here] = &record{n: n}, &holding{n: n}
				for _, j := range c.jumps {
					if j.Partition == at { // it has gone back for them
						j.to = min(j.to, fetched.Offset)
					}
				}
			}
		}
	}
}

func (a *Access) delivery(record *kgo.Record) drivers.Delivery {
	d := a.cell.Delivery(record)
	d.Shard = int(record.Partition)
	return d
}

// recordsOf returns the records of some batches from an offset on, and the offset after them.
func recordsOf(at wire.Partition, batches kmsg.FetchResponseTopicPartition, from int64, committed bool) ([]*kgo.Record, int64) {
	options := kgo.ProcessFetchPartitionOpts{Offset: from, IsolationLevel: wire.Isolation(committed), Topic: at.Topic, Partition: at.Index}
	fetched, next := kgo.ProcessFetchPartition(options, &batches, kgo.DefaultDecompressor(), nil)
	return fetched.Records, next
}
