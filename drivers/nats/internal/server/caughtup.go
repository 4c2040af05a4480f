package server

import (
	"context"
	"encoding/json"
	"fmt"

	natsserver "github.com/nats-io/nats-server/v2/server"

	"github.com/brokerlab/brokerlab/drivers"
)

// caughtUp has each node say that every stream and consumer that it shares has a leader, and each leader
// that all of its replicas are current.
func caughtUp(ctx context.Context, s drivers.Server) error {
	for _, node := range s.Nodes.Up() {
		state, err := jetStreamOf(ctx, s, node)
		if err != nil {
			return fmt.Errorf("node %d: %w", node, err)
		}
		for _, account := range state.AccountDetails {
			for _, stream := range account.Streams {
				if err := inStep(node, "the stream "+stream.Name, stream.Cluster); err != nil {
					return err
				}
				for _, consumer := range stream.Consumer {
					if err := inStep(node, "the consumer "+consumer.Name, consumer.Cluster); err != nil {
						return err
					}
				}
			}
		}
	}
	return nil
}

func jetStreamOf(ctx context.Context, s drivers.Server, node int) (*natsserver.JSInfo, error) {
	conn, err := dial(ctx, s, systemAccount, node)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	reply, err := conn.RequestWithContext(ctx, "$SYS.REQ.SERVER."+conn.ConnectedServerId()+".JSZ", []byte(`{"accounts": true, "streams": true, "consumer": true}`))
	if err != nil {
		return nil, err
	}
	var answer struct{ Data natsserver.JSInfo }
	return &answer.Data, json.Unmarshal(reply.Data, &answer)
}

func inStep(node int, what string, group *natsserver.ClusterInfo) error {
	if group == nil || len(group.Replicas) == 0 {
		return nil
	}
	if group.Leader == "" {
		return fmt.Errorf("node %d knows no leader of %s", node, what)
	}
	for _, replica := range group.Replicas {
		if group.Leader == nameOf(node) && (!replica.Current || replica.Offline) {
			return fmt.Errorf("%s is behind on %s", what, replica.Name)
		}
	}
	return nil
}
