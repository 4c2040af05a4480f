package launch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"sync"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/client"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/engine/docker"
)

// dockerHost runs nodes as containers, a new one for each start. Clients come in by published ports on
// the engine's default network. Nodes find each other by name on an internal network of their own, so
// taking a node off that network cuts it off from its peers and leaves its clients connected.
type dockerHost struct {
	engine  *docker.Engine
	recipe  drivers.Recipe
	images  map[string]docker.Image // by version
	space   *workspace              // holds the lock, which shows that the run is alive, and any disks
	peers   string                  // the network's name; empty for a single node
	clients string                  // the network that stands in for the default one; empty if the engine has that

	inMemory bool // the data folders are tmpfs, and not volumes

	mu         sync.Mutex
	containers map[int]*dockerNode // the latest of each node
	cut        map[int]bool
}

// findImages returns the image of each version that a spec needs.
func (l *launcher) findImages(ctx context.Context, spec Spec) (images map[string]docker.Image, err error) {
	e, err := docker.Connect(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, e.Close()) }()
	images = map[string]docker.Image{}
	for _, version := range spec.versions() {
		if images[version], err = l.findImage(ctx, e, spec.Broker, version); err != nil {
			return nil, err
		}
	}
	return images, nil
}

func (l *launcher) startDocker(ctx context.Context, spec Spec, images map[string]docker.Image) (Cluster, error) {
	first := images[spec.Version]
	info := Info{Launcher: Docker, Image: first.Name, Digest: first.Digest, Settings: storageSetting(spec.quick())}
	return boot(ctx, spec, info, func() (host, error) { return l.newDockerHost(ctx, spec, images) }, l.Progress)
}

func (l *launcher) newDockerHost(ctx context.Context, spec Spec, images map[string]docker.Image) (host, error) {
	e, err := docker.Connect(ctx)
	if err != nil {
		return nil, err
	}
	if spec.needsDisks() {
		if err := e.CheckShares(ctx); err != nil {
			return nil, errors.Join(noDisks(err), e.Close())
		}
	}
	space, err := newWorkspace(tempDir())
	if err != nil {
		return nil, errors.Join(err, e.Close())
	}
	h := &dockerHost{
		engine: e, recipe: spec.Broker.Recipe, images: images, space: space, inMemory: spec.quick(),
		containers: map[int]*dockerNode{}, cut: map[int]bool{},
	}
	if err := l.mountDisks(space, spec, true); err != nil {
		return nil, errors.Join(err, h.close())
	}
	if err := h.makeNetworks(ctx, spec.Topology.Size()); err != nil {
		return nil, errors.Join(err, h.close())
	}
	return h, nil
}

func (h *dockerHost) makeNetworks(ctx context.Context, nodes int) error {
	ctx, cancel := docker.ToTheEnd(ctx)
	defer cancel()
	_, err := h.engine.NetworkInspect(ctx, network.NetworkBridge, client.NetworkInspectOptions{})
	if errdefs.IsNotFound(err) { // the engine was started with --bridge=none
		h.clients = h.name("clients")
		_, err = h.engine.NetworkCreate(ctx, h.clients, client.NetworkCreateOptions{Labels: h.labels()})
	}
	if err == nil && nodes > 1 {
		h.peers = h.name("peers")
		_, err = h.engine.NetworkCreate(ctx, h.peers, client.NetworkCreateOptions{Internal: true, Labels: h.labels()})
	}
	return err
}

func (h *dockerHost) name(part string) string { return filepath.Base(h.space.dir) + "-" + part }

func (h *dockerHost) labels() map[string]string { return docker.Labels(h.space.dir) }

func (h *dockerHost) place(node *drivers.Node) {
	ports := allPorts(h.recipe)
	node.Container = true
	node.ConfigDir, node.DataDir = h.recipe.Image.ConfigDir, h.recipe.Image.DataDir
	node.Listen = "0.0.0.0"
	node.Host = nodeName
	node.Port = func(_ int, name string) int { return ports[name] }
}

func (h *dockerHost) run(caller context.Context, node drivers.Node, setup drivers.Setup, log io.Writer) (instance, error) {
	ctx, cancel := docker.ToTheEnd(caller)
	defer cancel()
	h.mu.Lock()
	previous, cut := h.containers[node.Number], h.cut[node.Number]
	h.mu.Unlock()
	if previous != nil {
		if err := h.engine.RemoveContainer(ctx, previous.id); err != nil {
			return nil, err
		}
	}
	id, err := h.create(ctx, node, setup)
	if err != nil && h.space.disks != nil && strings.Contains(err.Error(), "bind source path does not exist") {
		return nil, noDisks(errors.New("the Docker engine does not see this program's mounts, as from inside a container; use --launcher local"))
	}
	if err != nil {
		return nil, err
	}
	n, err := watch(ctx, h.engine, id, log)
	if err != nil {
		return nil, err
	}
	h.mu.Lock()
	h.containers[node.Number] = n
	h.mu.Unlock()
	if h.peers != "" && !cut {
		if err := h.link(ctx, node.Number, true); err != nil {
			return nil, err
		}
	}
	if err := caller.Err(); err != nil {
		return nil, err
	}
	if _, err := h.engine.ContainerStart(ctx, id, client.ContainerStartOptions{}); err != nil {
		return nil, fmt.Errorf("container start: %w", err)
	}
	return n, n.findPorts(ctx, h.recipe.Ports)
}

func (h *dockerHost) link(ctx context.Context, node int, linked bool) (err error) {
	h.mu.Lock()
	again := h.cut[node] && !linked
	h.cut[node] = !linked
	id := h.containers[node].id
	h.mu.Unlock()
	if again {
		return nil
	}
	if linked {
		endpoint := &network.EndpointSettings{Aliases: []string{nodeName(node)}}
		_, err = h.engine.NetworkConnect(ctx, h.peers, client.NetworkConnectOptions{Container: id, EndpointConfig: endpoint})
	} else {
		_, err = h.engine.NetworkDisconnect(ctx, h.peers, client.NetworkDisconnectOptions{Container: id})
	}
	return err
}

func (h *dockerHost) disks() []Disk { return h.space.disks }

func (h *dockerHost) folder() string { return h.space.dir }

func (h *dockerHost) close() error {
	ctx, cancel := docker.ToTheEnd(context.Background())
	defer cancel()
	_, err := h.engine.RemoveAll(ctx, func(workspace string) bool { return workspace == h.space.dir })
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, n := range h.containers {
		n.unwatch()
	}
	return errors.Join(err, h.engine.Close(), h.space.remove())
}
