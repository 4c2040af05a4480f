package rabbitmq

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/Masterminds/semver/v3"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/manage"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/server"
)

// vhost is a cell's place on the broker, which every part of its session shares. Only hasOwnQueue changes.
type vhost struct {
	name     string
	server   drivers.Server
	cell     drivers.Cell
	evidence drivers.Recorder
	api      *manage.Client
	life     context.Context // ends when the session is closed
	end      context.CancelFunc

	hasOwnQueue atomic.Bool // the lab has made a fence or a queue for tracing
}

func newVhost(ctx context.Context, srv drivers.Server, cell drivers.Cell, evidence drivers.Recorder) (v *vhost, err error) {
	v = &vhost{name: cell.Name, server: srv, cell: cell, evidence: evidence}
	if srv.Attached != nil {
		// Close deletes this vhost, so its name must be nobody else's.
		v.name = "brokerlab-" + srv.Attached.Run + strings.ToLower(rand.Text())
	}
	if v.api, err = manage.New(srv, v.name); err != nil {
		return nil, err
	}
	v.life, v.end = context.WithCancel(context.WithoutCancel(ctx))
	return v, nil
}

// record puts a request into the evidence.
func (v *vhost) record(name string, fields map[string]any) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(fields); err != nil {
		fmt.Fprint(&text, fields) // NaN is not JSON
	}
	v.evidence.Call(name, strings.TrimSpace(text.String()))
}

func (v *vhost) olderThan(version string) bool {
	running, err := semver.NewVersion(v.server.Version)
	return err == nil && running.LessThan(semver.MustParse(version+"-0")) // a release candidate is as its release
}

// pick turns node 0 into the first node that is up. An attached server has node 0 alone.
func (v *vhost) pick(node int) int {
	if node == 0 && v.server.Nodes != nil {
		if up := v.server.Nodes.Up(); len(up) > 0 {
			return up[0]
		}
	}
	return node
}

func (v *vhost) isUp(node int) bool {
	return v.server.Nodes == nil || slices.Contains(v.server.Nodes.Up(), node)
}

// clustered reports whether a queue and its consumer may be on different nodes.
func (v *vhost) clustered() bool {
	return v.server.Attached != nil || v.cell.Plan.Topology.Size() > 1
}

func (v *vhost) leaderOf(ctx context.Context, part string) (int, error) {
	state, exists, err := v.api.Queue(ctx, part)
	if err != nil {
		return 0, err
	}
	if !exists {
		return 0, &drivers.Refusal{Code: "404", Words: fmt.Sprintf("no queue '%s'", part)}
	}
	node := server.NodeOf(state.Node)
	if kind(state.Type) != classicKind && !v.isUp(node) {
		return 0, fmt.Errorf("queue %q has no leader yet", part)
	}
	return node, nil
}

// memberOf picks a node that has the queue: the one asked for, else its leader.
func (v *vhost) memberOf(ctx context.Context, part string, asked int) (int, error) {
	if asked > 0 || v.cell.Plan.Topology.Size() <= 1 || v.server.Attached != nil {
		return v.pick(asked), nil
	}
	node, err := v.leaderOf(ctx, part)
	if isRefusal(err, http.StatusNotFound) {
		return v.pick(0), nil // so that the request itself gets the broker's answer
	}
	return node, err
}
