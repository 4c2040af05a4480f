package rabbitmq

import (
	"context"
	"fmt"
	"strconv"

	"github.com/rabbitmq/rabbitmq-stream-go-client/pkg/stream"

	"github.com/brokerlab/brokerlab/drivers"
)

func tagsFor(options drivers.Consumer) []string {
	tags := []string{options.Name}
	for i := int64(2); i <= setting(options.Native, "subscriptions", int64(1)); i++ {
		tags = append(tags, options.Name+"."+strconv.FormatInt(i, 10))
	}
	return tags
}

// consumerArguments maps a consumer's options onto basic.consume.
func (s *session) consumerArguments(ctx context.Context, options drivers.Consumer, q *queue, part string) (map[string]any, error) {
	arguments := map[string]any{}
	if options.Priority != nil {
		arguments["x-priority"] = *options.Priority
	}
	if options.From != nil {
		from, err := s.resolve(ctx, *options.From, q, part)
		if err != nil {
			return nil, err
		}
		switch from.Kind {
		case drivers.FromOffset, drivers.FromMessage:
			arguments["x-stream-offset"] = from.Value
		case drivers.FromTime:
			arguments["x-stream-offset"] = from.Time
			s.evidence.Note("AMQP 0-9-1 carries a time in whole seconds.")
		default:
			arguments["x-stream-offset"] = string(from.Kind)
		}
	}
	return options.Native.Section("arguments").Over(arguments), nil
}

// resolve turns a message's number into its offset, by reading the stream. Where the message is in
// another shard, or gone, the next one stands for it.
func (s *session) resolve(ctx context.Context, from drivers.Start, q *queue, part string) (drivers.Start, error) {
	if from.Kind != drivers.FromMessage || q.kind != streamKind {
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

// specification is a start in the stream client's terms.
func specification(from drivers.Start) stream.OffsetSpecification {
	var spec stream.OffsetSpecification
	switch from.Kind {
	case drivers.FromLast:
		return spec.Last()
	case drivers.FromNext:
		return spec.Next()
	case drivers.FromOffset:
		return spec.Offset(from.Value)
	case drivers.FromTime:
		return spec.Timestamp(from.Time.UnixMilli())
	}
	return spec.First()
}
