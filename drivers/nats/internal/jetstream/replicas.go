package jetstream

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/nats-io/nats.go"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/server"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
)

// ReadReplicas rests on consumers with one replica, each of which reads the copy on the node that it lands on.
// The cluster picks that node, so the driver makes consumers until every node has had one.
func (s *session) ReadReplicas(ctx context.Context, name string, found func(int, drivers.Delivery)) (nodes []int, err error) {
	var stream streamInfo
	if err := s.API(ctx, "STREAM.INFO."+s.streamOf(name), nil, &stream); err != nil {
		return nil, err
	}
	switch {
	case !s.launchedCluster() || !stream.keepsFinished():
		return nil, drivers.Skipped("Only a stream with limits retention, on a cluster that the lab started, can be read copy by copy.")
	case stream.Cluster.Leader == "":
		return nil, errors.New("the stream has no leader")
	}
	members := []int{server.NodeOf(stream.Cluster.Leader)}
	for _, replica := range stream.Cluster.Replicas {
		members = append(members, server.NodeOf(replica.Name))
	}
	unread := slices.DeleteFunc(s.Up(), func(node int) bool { return !slices.Contains(members, node) })
	for len(unread) > 0 {
		node, err := s.readSomeReplica(ctx, &stream, unread, found)
		if err != nil {
			return nil, fmt.Errorf("reading the copies on nodes %v: %s", unread, err.Error())
		}
		if i := slices.Index(unread, node); i >= 0 {
			nodes, unread = append(nodes, node), slices.Delete(unread, i, i+1)
		}
	}
	return nodes, nil
}

// readSomeReplica makes a consumer, and reads through it if it has landed on a wanted node.
func (s *session) readSomeReplica(ctx context.Context, stream *streamInfo, wanted []int, found func(int, drivers.Delivery)) (node int, err error) {
	conn, err := s.Shared(ctx, 0)
	if err != nil {
		return 0, err
	}
	name, inbox, config := stream.Config.Name, nats.NewInbox(), scanConfig(stream, 1, true)
	delete(config, "direct")
	config["deliver_subject"], config["num_replicas"], config["mem_storage"] = inbox, 1, true
	var made struct {
		Name    string
		Cluster group
	}
	if err := s.API(ctx, "CONSUMER.CREATE."+name, settings{"stream_name": name, "config": config}, &made); err != nil {
		return 0, err
	}
	defer func() { _ = s.API(ctx, "CONSUMER.DELETE."+cursorID{name, made.Name}.String(), nil, nil) }() // or else it expires
	if node = server.NodeOf(made.Cluster.Leader); !slices.Contains(wanted, node) {
		return node, nil
	}
	r := s.newBulkRead(span{1, math.MaxUint64}, func(m *stored) {
		delivery := wire.Decode(&m.Msg)
		delivery.Offset = int64(m.seq)
		found(node, delivery)
	})
	return node, r.receive(ctx, conn, inbox, func() error { return nil })
}
