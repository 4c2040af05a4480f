package host

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kafka/internal/wire"
	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/worker"
)

// publish is a record that awaits the broker's answer.
type publish struct {
	wire.Partition
	reply worker.Reply
}

func (c *connection) produce(request *kmsg.ProduceRequest) {
	care := worker.Care{Confirm: request.Acks != 0, LeaderOnly: request.Acks == 1}
	for _, record := range c.produced(request) {
		reply := c.watcher.Published(worker.Publish{Delivery: c.delivery(record), To: destination(record.Topic), Care: care})
		if reply != nil && care.Confirm {
			c.publishes[request] = append(c.publishes[request], publish{wire.PartitionOf(record), reply})
		}
	}
}

// confirm keeps the good news of a record in a transaction until that is committed.
func (c *connection) confirm(request *kmsg.ProduceRequest, response *kmsg.ProduceResponse) {
	codes := c.answers(response)
	for _, p := range c.publishes[request] {
		switch code := codes[p.Partition]; {
		case code == kerr.UnknownTopicOrPartition.Code, code == kerr.UnknownTopicID.Code:
			p.reply(worker.Returned, kerr.TypedErrorForCode(code).Message)
		case code != 0:
			p.reply(worker.Refused, kerr.TypedErrorForCode(code).Message)
		case request.TransactionID != nil:
			open := c.run.transaction(*request.TransactionID)
			open.replies = append(open.replies, p.reply)
		default:
			p.reply(worker.Confirmed, "")
		}
	}
	delete(c.publishes, request)
}

// Kept reads the whole topic.
func (a *Access) Kept(ctx context.Context, found func(drivers.Delivery)) error {
	return a.readFrom(ctx, []string{a.Topic()}, nil, func(record *kgo.Record) { found(a.delivery(record)) })
}

// Refuse lowers the topic's limit on a batch below any record, as a topic is never full.
func (a *Access) Refuse(ctx context.Context, on bool) error {
	const limit = "max.message.bytes"
	topic := a.cell.Topics.Name(a.Topic())
	if !on {
		a.cell.Call("IncrementalAlterConfigs", "topic %s delete %s", topic, limit)
		return wire.SetConfigs(ctx, a.cell.Admin, kmsg.ConfigResourceTypeTopic, topic, nil, limit)
	}
	a.cell.Call("IncrementalAlterConfigs", "topic %s %s=1", topic, limit)
	return wire.SetConfigs(ctx, a.cell.Admin, kmsg.ConfigResourceTypeTopic, topic, map[string]string{limit: "1"})
}

// Produces reports whether the program publishes to a queue, which is then its topic and no group.
func (a *Access) Produces(queue string) bool { return a.app.Producer && a.app.Queue == queue }

// DeleteTopic returns when the broker has no topic of that id. A producer may at once have it make another of that name.
func (a *Access) DeleteTopic(ctx context.Context) error {
	topic := a.cell.Topics.Name(a.Topic())
	a.cell.Call("DeleteTopics", "%s", topic)
	before, err := wire.Topics(ctx, a.cell.Admin, []string{topic})
	if err != nil || len(before) == 0 {
		return err
	}
	deleted, err := kadm.NewClient(a.cell.Admin).DeleteTopic(ctx, topic)
	if err != nil {
		return wire.Refusal(errors.Join(err, deleted.Err))
	}
	a.cell.ForgetTopics()
	return kit.Until(ctx, func() (bool, error) {
		now, err := wire.Topics(ctx, a.cell.Admin, []string{topic})
		return now[topic].ID != before[topic].ID, err
	})
}
