package jetstream

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/drivers/internal/jsonfile"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/definitions"
)

func (s *session) Export(ctx context.Context) ([]byte, error) {
	streams, err := s.listStreams(ctx)
	if err != nil {
		return nil, err
	}
	var a definitions.Account
	for _, stream := range streams {
		name := stream.Config.Name
		if strings.HasPrefix(name, "KV_") || strings.HasPrefix(name, "OBJ_") {
			a.LeftOut = append(a.LeftOut, "the bucket "+name)
		} else if err := s.exportStream(ctx, &a, name); err != nil && !missing(err) { // the program may just have deleted it
			return nil, err
		}
	}
	if a.Streams == nil {
		return nil, nil
	}
	return jsonfile.Encode(a)
}

// exportStream asks for each configuration by itself, as the driver's lists keep only the keys that it reads.
func (s *session) exportStream(ctx context.Context, a *definitions.Account, name string) error {
	var stream definitions.Entry
	if err := s.API(ctx, "STREAM.INFO."+name, settings{}, &stream); err != nil {
		return err
	}
	a.Streams = append(a.Streams, stream)
	consumers, err := s.listConsumers(ctx, name)
	slices.SortFunc(consumers, func(x, y consumerInfo) int { return strings.Compare(x.Name, y.Name) })
	ephemeral := 0
	for _, listed := range consumers {
		var consumer definitions.Entry
		if err := s.API(ctx, "CONSUMER.INFO."+name+"."+listed.Name, settings{}, &consumer); missing(err) {
			continue
		} else if err != nil {
			return err
		}
		if consumer.Config["durable_name"] == nil { // its name is another in each run
			ephemeral++
			consumer.Config["name"] = fmt.Sprint("ephemeral-", ephemeral)
		}
		a.Consumers = append(a.Consumers, consumer)
	}
	return err
}
