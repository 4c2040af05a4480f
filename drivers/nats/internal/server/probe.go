package server

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nuid"

	"github.com/brokerlab/brokerlab/drivers"
)

const (
	// markerInterval paces markers, which are lost until the subscriber's interest has crossed a link.
	markerInterval = 10 * time.Millisecond
	// apiPatience bounds a JetStream request, which gets no answer while there is no leader.
	apiPatience = time.Second
)

// contextDialer closes its connections when the context ends, so that a hung server holds nobody up.
type contextDialer struct{ ctx context.Context }

func (d contextDialer) Dial(network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(d.ctx, network, address)
	if err == nil {
		context.AfterFunc(d.ctx, func() { _ = conn.Close() }) // it may be closed already
	}
	return conn, err
}

func dial(ctx context.Context, s drivers.Server, account string, node int) (*nats.Conn, error) {
	url, options, err := Endpoint(s, account, node)
	if err != nil {
		return nil, err
	}
	// The context bounds the handshake.
	options = append(options, nats.NoReconnect(), nats.Timeout(time.Minute), nats.SetCustomDialer(contextDialer{ctx}))
	return nats.Connect(url, options...)
}

// ready need not wait for JetStream: a server starts it, and recovers its streams, before it listens.
func ready(ctx context.Context, s drivers.Server, node int) (string, error) {
	conn, err := dial(ctx, s, probeAccount, node)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	// The server subscribes to the JetStream API's answers while it passes on the first request, and drops
	// the answer to any other that overtakes that one. So the first request is made here, alone.
	if err := conn.PublishRequest("$JS.API.INFO", nats.NewInbox(), nil); err != nil {
		return "", err
	}
	return conn.ConnectedServerVersion(), conn.FlushTimeout(time.Minute)
}

// reaches sends markers, in an account that no cell sees, until one has arrived.
func reaches(ctx context.Context, s drivers.Server, from, to int) error {
	receiver, err := dial(ctx, s, probeAccount, to)
	if err != nil {
		return err
	}
	defer receiver.Close()
	sender, err := dial(ctx, s, probeAccount, from)
	if err != nil {
		return err
	}
	defer sender.Close()
	subject, arrived := "probe."+nuid.Next(), make(chan *nats.Msg, 1024)
	if _, err := receiver.ChanSubscribe(subject, arrived); err != nil {
		return err
	}
	for {
		if err := sender.Publish(subject, nil); err != nil {
			return err
		}
		select {
		case <-arrived:
			return nil
		case <-ctx.Done():
			return fmt.Errorf("no message from node %d arrived at node %d", from, to)
		case <-time.After(markerInterval):
		}
	}
}

// formed shows that messages cross every link, and that every node can hold a replica.
func formed(ctx context.Context, s drivers.Server, t drivers.Topology) error {
	up := s.Nodes.Up()
	for _, from := range up {
		if from > hubs(t) {
			if err := leafConnected(ctx, s, from); err != nil {
				return err
			}
		}
		for _, to := range up {
			if from != to {
				if err := reaches(ctx, s, from, to); err != nil {
					return err
				}
			}
		}
	}
	for _, members := range clustersOf(t) {
		members = slices.DeleteFunc(members, func(n int) bool { return !slices.Contains(up, n) })
		if err := replicates(ctx, s, members); err != nil {
			return fmt.Errorf("JetStream: %w", err)
		}
	}
	return nil
}

// leafConnected checks that every account has its connection to the hub, and not only the probe's.
func leafConnected(ctx context.Context, s drivers.Server, node int) error {
	conn, err := dial(ctx, s, systemAccount, node)
	if err != nil {
		return err
	}
	defer conn.Close()
	reply, err := conn.RequestWithContext(ctx, "$SYS.REQ.SERVER."+conn.ConnectedServerId()+".VARZ", nil)
	if err != nil {
		return err
	}
	var varz struct {
		Data struct {
			Leafnodes int
			Leaf      struct{ Remotes []struct{} }
		}
	}
	if err := json.Unmarshal(reply.Data, &varz); err != nil {
		return err
	}
	if got, want := varz.Data.Leafnodes, len(varz.Data.Leaf.Remotes); got == 0 || got < want {
		return fmt.Errorf("leaf node %d has connected %d of %d accounts", node, got, want)
	}
	return nil
}

// replicates stores a message through each member of a cluster, in a stream with a replica on each.
func replicates(ctx context.Context, s drivers.Server, members []int) error {
	const maxReplicas = 5
	name := "probe" + strconv.Itoa(members[0])
	for _, node := range members {
		conn, err := dial(ctx, s, probeAccount, node)
		if err != nil {
			return err
		}
		defer conn.Close()
		js, err := jetstream.New(conn)
		if err != nil {
			return err
		}
		call, cancel := context.WithTimeout(ctx, apiPatience)
		defer cancel()
		config := jetstream.StreamConfig{Name: name, Replicas: min(len(members), maxReplicas), MaxMsgs: 1}
		if _, err := js.CreateOrUpdateStream(call, config); err != nil {
			return err
		}
		if _, err := js.Publish(call, name, nil); err != nil {
			return err
		}
	}
	return nil
}
