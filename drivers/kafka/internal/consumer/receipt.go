package consumer

import (
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kafka/internal/cell"
	"github.com/brokerlab/brokerlab/drivers/kafka/internal/wire"
)

// receipt answers one record. A consumer group knows only the commit, so the other answers are the usual recipes.
type receipt struct {
	member  *member
	record  *kgo.Record
	from    *reading // nil if the partition had gone already
	attempt int      // as the recipes count, from 1
}

// hand gives a record to the handler. Kafka marks no record as redelivered, so only one that a recipe brings back is.
func (m *member) hand(record *kgo.Record, handle drivers.Handler) {
	m.mu.Lock()
	m.handed[wire.PartitionOf(record)] = record
	r := receipt{member: m, record: record, from: m.owned[wire.PartitionOf(record)], attempt: 1 + m.requeues[placeOf(m.group, record)]}
	m.mu.Unlock()
	for _, header := range record.Headers {
		if header.Key == cell.AttemptHeader {
			earlier, _ := strconv.Atoi(string(header.Value))
			r.attempt += earlier
		}
	}
	d := m.groups.cell.Delivery(record)
	d.Receipt, d.Redelivered = r, r.attempt > 1
	handle(d)
	m.moves.Add(1)
}

// untilDue returns how long a record of a retry topic must still wait.
func (m *member) untilDue(record *kgo.Record) time.Duration {
	for delay, topic := range m.group.RetryTopics {
		if topic == record.Topic {
			return time.Until(record.Timestamp.Add(delay + time.Millisecond)) // a timestamp is rounded down
		}
	}
	return 0
}

func (r receipt) Extras() drivers.ReceiptExtras {
	return drivers.ReceiptExtras{Retry: r.retry, AckAll: r.ackAll, KeepAlive: r.keepAlive, Revoked: r.revoked}
}

func (r receipt) revoked() bool {
	r.member.mu.Lock()
	defer r.member.mu.Unlock()
	return r.from == nil || r.member.owned[wire.PartitionOf(r.record)] != r.from
}

func (r receipt) Ack() error {
	if !r.member.options.AutoAck || r.member.options.Uses.Several {
		r.member.commits.add(r.record)
	}
	return nil
}

func (r receipt) ackAll() error {
	r.member.mu.Lock()
	defer r.member.mu.Unlock()
	for _, record := range r.member.handed {
		r.member.commits.add(record)
	}
	return nil
}

func (r receipt) keepAlive() error {
	m := r.member
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.watchdog.Stop() {
		m.watchdog.Reset(m.pollInterval)
	}
	return nil
}

func (r receipt) exhausted() bool {
	limit := r.member.group.Queue.DeliveryLimit
	return limit != nil && int64(r.attempt) >= *limit
}

func (r receipt) Requeue(delay time.Duration) error {
	if r.exhausted() {
		return r.giveUp(drivers.CauseDeliveryLimit)
	}
	m := r.member
	if delay > 0 {
		m.groups.cell.Evidence.Emulated("the consumer seeks back to the record, and pauses its partition for the delay")
	} else {
		m.groups.cell.Evidence.Emulated("the consumer seeks back to the record")
	}
	m.mu.Lock()
	m.requeues[placeOf(m.group, r.record)]++
	m.mu.Unlock()
	m.rewind(r.record, delay)
	return nil
}

func (r receipt) retry(delay time.Duration) error {
	if r.exhausted() {
		return r.giveUp(drivers.CauseDeliveryLimit)
	}
	m := r.member
	m.groups.cell.Evidence.Emulated("the consumer moves the record to a retry topic for that delay, commits it, and pauses that topic until it is due")
	count := kgo.RecordHeader{Key: cell.AttemptHeader, Value: []byte(strconv.Itoa(r.attempt))}
	if err := m.groups.cell.Forward(m.Life(), r.record, m.group.RetryTopics[delay], count); err != nil {
		return err
	}
	m.commits.add(r.record)
	return nil
}

func (r receipt) Reject() error { return r.giveUp(drivers.CauseRejected) }

// giveUp commits a record unfinished, after it has copied it to any dead-letter topic.
func (r receipt) giveUp(cause drivers.Cause) error {
	m, g := r.member, r.member.groups
	if cause == drivers.CauseDeliveryLimit {
		g.cell.Evidence.Emulated("the consumer counts a record's deliveries, and gives up at the limit")
	}
	if m.group.DeadLetterTopic == "" {
		g.cell.Evidence.Emulated("the consumer commits past a record that it gives up on")
	} else {
		g.cell.Evidence.Emulated("the consumer copies a record that it gives up on to a dead-letter topic, and commits it")
		death := kgo.RecordHeader{Key: cell.DeathHeader, Value: []byte(string(cause) + " " + m.group.Queue.Name)}
		if err := g.cell.Forward(m.Life(), r.record, m.group.DeadLetterTopic, death); err != nil {
			return err
		}
	}
	g.mu.Lock()
	g.givenUp[placeOf(m.group, r.record)] = true
	g.mu.Unlock()
	m.commits.add(r.record)
	return nil
}

func (receipt) Reply([]byte) error {
	return drivers.Unsupported("A Kafka record has no address for a reply.")
}

func (r receipt) Republish(topic string) (drivers.Outcome, error) {
	return r.member.groups.cell.Republish(r.member.Life(), r.record, topic)
}
