// Package vhost is a cell's place on the broker: its name, its connections, its HTTP API, and how the broker's errors
// are read.
package vhost

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/Masterminds/semver/v3"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/manage"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/server"
)

// Vhost is a cell's place on the broker, which every part of its session shares. Its exported fields never change.
type Vhost struct {
	Name     string
	Server   drivers.Server
	Target   string
	Plan     drivers.Plan
	Evidence drivers.Recorder
	API      *manage.Client
	Life     context.Context // ends when the session is closed
	End      context.CancelFunc

	hasOwnQueue atomic.Bool
}

// MadeOwnQueue notes that the lab has made a queue in order to observe, which counts towards the vhost's limit.
func (v *Vhost) MadeOwnQueue() { v.hasOwnQueue.Store(true) }

// New names the cell's vhost. It does not make it.
func New(ctx context.Context, srv drivers.Server, cell drivers.Cell, evidence drivers.Recorder) (v *Vhost, err error) {
	v = &Vhost{Name: cell.Name, Server: srv, Target: cell.Target, Plan: cell.Plan, Evidence: evidence}
	if srv.Attached != nil {
		// Close deletes this vhost, so its name must be nobody else's.
		v.Name = "brokerlab-" + srv.Attached.Run + strings.ToLower(rand.Text())
	}
	if v.API, err = manage.New(srv, v.Name); err != nil {
		return nil, err
	}
	v.Life, v.End = context.WithCancel(context.WithoutCancel(ctx))
	return v, nil
}

// Record puts a request into the evidence.
func (v *Vhost) Record(name string, fields map[string]any) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(fields); err != nil {
		fmt.Fprint(&text, fields) // NaN is not JSON
	}
	v.Evidence.Call(name, strings.TrimSpace(text.String()))
}

// OlderThan reports whether the broker's version is known, and comes before this one.
func (v *Vhost) OlderThan(version string) bool {
	running, err := semver.NewVersion(v.Server.Version)
	return err == nil && running.LessThan(semver.MustParse(version+"-0")) // a release candidate is as its release
}

// Pick turns node 0 into the first node that is up. An attached server has node 0 alone.
func (v *Vhost) Pick(node int) int {
	node, _ = kit.Node(v.Server, node) // with no node up, the dial says so
	return node
}

// IsUp reports whether a node can be reached.
func (v *Vhost) IsUp(node int) bool { return kit.IsUp(v.Server, node) }

// LeaderOf returns the node that leads one of the broker's queues, or is the home of a classic one.
func (v *Vhost) LeaderOf(ctx context.Context, part string) (int, error) {
	state, exists, err := v.API.Queue(ctx, part)
	if err != nil {
		return 0, err
	}
	if !exists {
		return 0, &drivers.Refusal{Code: "404", Words: fmt.Sprintf("no queue '%s'", part)}
	}
	node := server.NodeOf(state.Node)
	if state.Type != "classic" && !v.IsUp(node) {
		return 0, fmt.Errorf("queue %q has no leader yet", part)
	}
	return node, nil
}

// MemberOf picks a node that has the queue: the one asked for, else its leader.
func (v *Vhost) MemberOf(ctx context.Context, part string, asked int) (int, error) {
	if asked > 0 || v.Plan.Topology.Size() <= 1 || v.Server.Attached != nil {
		return v.Pick(asked), nil
	}
	node, err := v.LeaderOf(ctx, part)
	if IsRefusal(err, http.StatusNotFound) {
		return v.Pick(0), nil // so that the request itself gets the broker's answer
	}
	return node, err
}

// WithArguments adds a request's arguments to the fields that are recorded, if it has any.
func WithArguments(fields, arguments map[string]any) map[string]any {
	if len(arguments) > 0 {
		fields["arguments"] = arguments
	}
	return fields
}

// LoginOf gives a scenario's user a name of this cell's own, since users belong to the whole broker.
func (v *Vhost) LoginOf(user string) string { return v.Name + "." + user }

// Endpoint says how a user reaches a node. The empty user is the lab's administrator.
func (v *Vhost) Endpoint(user string, node int) (server.Endpoint, error) {
	to, err := server.EndpointOf(v.Server, node)
	if user != "" {
		to.User = v.LoginOf(user)
	}
	return to, err
}
