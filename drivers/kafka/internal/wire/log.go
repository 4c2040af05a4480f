package wire

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Partition is one log.
type Partition struct {
	Topic string
	Index int32
}

// PartitionOf returns the partition that holds a record.
func PartitionOf(record *kgo.Record) Partition { return Partition{record.Topic, record.Partition} }

// Offsets has an offset for each of some partitions.
type Offsets = map[Partition]int64

// The times that stand for the ends of a log.
const (
	latest   = -1
	earliest = -2
)

// Starts returns the first offset that each partition of the topics keeps. A topic that does not exist has none.
func Starts(ctx context.Context, client *kgo.Client, topics ...string) (Offsets, error) {
	return list(ctx, client, earliest, false, topics)
}

// Ends returns the high-water marks, or with committed the offsets before which no transaction is open.
func Ends(ctx context.Context, client *kgo.Client, committed bool, topics ...string) (Offsets, error) {
	return list(ctx, client, latest, committed, topics)
}

// Since returns the offset of each partition's first record from a time on, or -1 where there is none.
func Since(ctx context.Context, client *kgo.Client, since time.Time, topics ...string) (Offsets, error) {
	return list(ctx, client, since.UnixMilli(), false, topics)
}

// Topics asks the broker about topics, with no cache, and leaves out those that do not exist. Nil names all.
func Topics(ctx context.Context, client *kgo.Client, names []string) (kadm.TopicDetails, error) {
	request := kmsg.NewPtrMetadataRequest()
	for _, name := range names {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return nil, err
	}
	details := kadm.TopicDetails{}
	for _, topic := range response.Topics {
		if topic.ErrorCode == kerr.UnknownTopicOrPartition.Code {
			continue
		}
		if err := Check(topic.ErrorCode, nil); err != nil {
			return nil, err
		}
		detail := kadm.TopicDetail{Topic: *topic.Topic, ID: topic.TopicID, Partitions: kadm.PartitionDetails{}}
		for _, p := range topic.Partitions {
			detail.Partitions[p.Partition] = kadm.PartitionDetail{Partition: p.Partition, Leader: p.Leader, LeaderEpoch: p.LeaderEpoch}
		}
		details[detail.Topic] = detail
	}
	return details, nil
}

func list(ctx context.Context, client *kgo.Client, at int64, committed bool, topics []string) (offsets Offsets, err error) {
	offsets = Offsets{}
	if len(topics) == 0 {
		return offsets, nil
	}
	return offsets, Patiently(ctx, func() error {
		details, err := Topics(ctx, client, topics)
		if err != nil {
			return err
		}
		byLeader := map[int32]*kmsg.ListOffsetsRequest{}
		for name, topic := range details {
			for index, p := range topic.Partitions {
				if p.Leader < 0 {
					return kerr.LeaderNotAvailable
				}
				if byLeader[p.Leader] == nil {
					byLeader[p.Leader] = kmsg.NewPtrListOffsetsRequest()
				}
				asked := kmsg.NewListOffsetsRequestTopicPartition()
				asked.Partition, asked.Timestamp = index, at
				request := byLeader[p.Leader]
				request.Topics = append(request.Topics, kmsg.ListOffsetsRequestTopic{Topic: name, Partitions: []kmsg.ListOffsetsRequestTopicPartition{asked}})
			}
		}
		for leader, request := range byLeader {
			request.IsolationLevel = isolation(committed)
			response, err := request.RequestWith(ctx, client.Broker(int(leader)))
			if err != nil {
				return err
			}
			for _, topic := range response.Topics {
				for _, p := range topic.Partitions {
					if err := Check(p.ErrorCode, nil); err != nil {
						return err
					}
					offsets[Partition{topic.Topic, p.Partition}] = p.Offset
				}
			}
		}
		return nil
	})
}

func isolation(committed bool) int8 {
	if committed {
		return 1
	}
	return 0
}

// Isolation returns franz-go's name for an isolation level.
func Isolation(committed bool) kgo.IsolationLevel {
	if committed {
		return kgo.ReadCommitted()
	}
	return kgo.ReadUncommitted()
}

// Read passes on the records of a partition from one offset up to another, until found returns false. It joins no group,
// and passes no transaction markers. With committed it leaves out aborted records, and to must not lie beyond an open
// transaction. What has been deleted is passed over.
func Read(ctx context.Context, client *kgo.Client, p Partition, from, to int64, committed bool, found func(*kgo.Record) bool) error {
	if from >= to {
		return nil
	}
	details, err := Topics(ctx, client, []string{p.Topic})
	topic, exists := details[p.Topic]
	if err != nil || !exists {
		return err
	}
	for from < to {
		asked := kmsg.NewFetchRequestTopicPartition()
		asked.Partition, asked.FetchOffset, asked.PartitionMaxBytes = p.Index, from, 1<<20
		request := kmsg.NewPtrFetchRequest()
		request.IsolationLevel = isolation(committed)
		request.Topics = []kmsg.FetchRequestTopic{{Topic: p.Topic, TopicID: topic.ID, Partitions: []kmsg.FetchRequestTopicPartition{asked}}}
		response, err := request.RequestWith(ctx, client.Broker(int(topic.Partitions[p.Index].Leader)))
		if err != nil {
			return err
		}
		if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
			return fmt.Errorf("a fetch of %s was not answered, with the error code %d", p.Topic, response.ErrorCode)
		}
		options := kgo.ProcessFetchPartitionOpts{Offset: from, IsolationLevel: Isolation(committed), Topic: p.Topic, Partition: p.Index}
		fetched, next := kgo.ProcessFetchPartition(options, &response.Topics[0].Partitions[0], kgo.DefaultDecompressor(), nil)
		for _, record := range fetched.Records {
			if record.Offset >= to || !found(record) {
				return nil
			}
		}
		if next <= from { // retention may have overtaken the read
			starts, err := Starts(ctx, client, p.Topic)
			if err != nil {
				return err
			}
			if next = starts[p]; next <= from {
				return fmt.Errorf("reading %s stopped at offset %d of %d: %v", p.Topic, from, to, fetched.Err) //nolint:errorlint // it is no refusal of a step
			}
		}
		from = next
	}
	return nil
}
