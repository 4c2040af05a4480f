package rabbitmq

import (
	"context"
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
		from, err := s.streams.resolve(ctx, *options.From, q, part)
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
