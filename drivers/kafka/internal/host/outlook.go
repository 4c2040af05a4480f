package host

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/brokerlab/brokerlab/drivers/kafka/internal/wire"
	"github.com/brokerlab/brokerlab/drivers/worker"
)

// Outlook goes by the broker's commits, as one that the wire showed may have been refused, or lost on its way.
func (a *Access) Outlook(ctx context.Context) (outlook worker.Outlook, err error) {
	if err := a.reportJumps(ctx); err != nil {
		return outlook, err
	}
	a.mu.Lock()
	main, topics := a.topic, a.followed()
	log := &worker.Log{Spared: a.spared, Slipped: a.nodes.Leaked()}
	a.mu.Unlock()
	// All commits are read before any log, since a record is copied to a retry topic before a commit passes it.
	passed, slipped, err := a.passed(ctx, topics)
	if err != nil {
		return outlook, err
	}
	log.Slipped = log.Slipped || slipped
	err = a.readFrom(ctx, topics, passed, func(found *kgo.Record) {
		n := cmp.Or(a.recordOf(found), &record{n: a.cell.Delivery(found).N}).n
		outlook.Due, log.Ahead = true, append(log.Ahead, n)
		if found.Topic != main {
			log.Retrying = append(log.Retrying, n)
		}
	})
	slices.Sort(log.Ahead)
	slices.Sort(log.Retrying)
	outlook.Log = log
	return outlook, err
}

// followed lists the topics that bring the program work. The caller holds the lock.
func (a *Access) followed() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(a.read)), func(topic string) bool { return !a.follows(topic) })
}

// passed returns how far the program's groups have committed on some topics. It reports slipped if one is further than any
// commit that crossed the relay.
func (a *Access) passed(ctx context.Context, topics []string) (passed wire.Offsets, slipped bool, err error) {
	passed = wire.Offsets{}
	for _, topic := range topics {
		a.mu.Lock()
		groups := a.groupsOf(topic)
		a.mu.Unlock()
		for i, g := range groups {
			fetched, err := kadm.NewClient(a.cell.Admin).FetchOffsets(ctx, a.cell.Topics.Name(g.name))
			if err = cmp.Or(err, fetched.Error()); err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
				return nil, false, err
			}
			own := wire.Offsets{}
			a.mu.Lock()
			for index, commit := range fetched[a.cell.Topics.Name(topic)] {
				at := wire.Partition{Topic: topic, Index: index}
				own[at] = commit.At
				slipped = slipped || commit.At > max(g.highest[at], a.before[wire.Partition{Topic: commit.Topic, Index: index}])
			}
			a.mu.Unlock()
			if i == 0 {
				maps.Copy(passed, own)
			}
			for at := range passed {
				if at.Topic == topic {
					passed[at] = min(passed[at], own[at])
				}
			}
		}
	}
	return passed, slipped, nil
}

// readFrom passes on the records of some topics, from an offset of each partition on, and under the program's names. It
// leaves out those of transactions that are not committed, and those that the program has begun behind.
func (a *Access) readFrom(ctx context.Context, topics []string, from wire.Offsets, found func(*kgo.Record)) error {
	unskipped := func(r *kgo.Record) {
		if known := a.recordOf(r); known == nil || !known.skipped {
			found(r)
		}
	}
	for _, topic := range topics {
		ends, err := wire.Ends(ctx, a.cell.Admin, true, a.cell.Topics.Name(topic))
		if err != nil {
			return err
		}
		for p, end := range ends {
			at := wire.Partition{Topic: topic, Index: p.Index}
			if err := a.readPart(ctx, at, max(0, from[at]), end, unskipped); err != nil {
				return err
			}
		}
	}
	return nil
}

// recordOf is nil if the program has neither fetched nor skipped the record.
func (a *Access) recordOf(r *kgo.Record) *record {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.records[place{wire.PartitionOf(r), r.Offset}]
}

func (a *Access) readPart(ctx context.Context, at wire.Partition, from, to int64, found func(*kgo.Record)) error {
	return wire.Read(ctx, a.cell.Admin, wire.Partition{Topic: a.cell.Topics.Name(at.Topic), Index: at.Index}, from, to, true, func(record *kgo.Record) bool {
		record.Topic = at.Topic
		found(record)
		return true
	})
}

// reportJumps reads what the program has passed over, which the wire does not show.
func (a *Access) reportJumps(ctx context.Context) error {
	for {
		a.mu.Lock()
		if len(a.jumps) == 0 {
			a.mu.Unlock()
			return nil
		}
		j := a.jumps[0]
		from, to := j.from, j.to
		a.mu.Unlock()
		// It may have begun beyond the end.
		ends, err := wire.Ends(ctx, a.cell.Admin, true, a.cell.Topics.Name(j.Topic))
		if err != nil {
			return err
		}
		to = min(to, ends[wire.Partition{Topic: a.cell.Topics.Name(j.Topic), Index: j.Index}])
		err = a.readPart(ctx, j.Partition, from, to, func(found *kgo.Record) {
			a.mu.Lock()
			defer a.mu.Unlock()
			here := place{j.Partition, found.Offset}
			if known := a.records[here]; found.Offset < j.to && (known == nil || !known.skipped) {
				a.records[here] = &record{skipped: true}
				j.watcher.Skipped(a.delivery(found), j.atEnd)
			}
		})
		if err != nil {
			return err
		}
		a.mu.Lock()
		a.jumps = a.jumps[1:]
		a.mu.Unlock()
	}
}

// Elsewhere leaves out what the program has passed in its retry topics, which will not bring it again.
func (a *Access) Elsewhere(ctx context.Context, found func(worker.Resting)) error {
	all, err := wire.Topics(ctx, a.cell.Admin, nil)
	if err != nil {
		return err
	}
	a.mu.Lock()
	main, followed := a.topic, a.followed()
	a.mu.Unlock()
	var others []string
	for _, name := range all.Names() {
		if topic := a.cell.Topics.Bare(name); a.cell.Topics.Owns(name) && topic != main {
			others = append(others, topic)
		}
	}
	passed, _, err := a.passed(ctx, followed)
	if err != nil {
		return err
	}
	return a.readFrom(ctx, others, passed, func(record *kgo.Record) {
		found(worker.Resting{Delivery: a.delivery(record), Queue: record.Topic, Returns: slices.Contains(followed, record.Topic)})
	})
}
