// Package docker finds the Docker engine that the user has chosen, gets images into it, and removes what the lab has made there.
package docker

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/cli/cli/config"
	"github.com/moby/moby/client"
	hostinfo "github.com/shirou/gopsutil/v4/host"
	"github.com/testcontainers/testcontainers-go"
	tclog "github.com/testcontainers/testcontainers-go/log"
	"golang.org/x/sync/errgroup"

	"github.com/brokerlab/brokerlab/internal/engine/disk"
)

const (
	// answerLimit keeps an engine that is asleep or hung from holding up a run that could be local.
	answerLimit = 10 * time.Second
	// engineLimit bounds a call that makes or removes something, which is never cut short by its caller:
	// the engine would finish it anyway, and what it made would be missed.
	engineLimit = time.Minute

	loopback     = "127.0.0.1"
	hostOverride = "TESTCONTAINERS_HOST_OVERRIDE"

	// Everything that is made carries these: the workspace that owns it, and whose that workspace is.
	workspaceLabel = "brokerlab.workspace"
	ownerLabel     = "brokerlab.owner"
)

// Engine is a Docker engine that has answered.
type Engine struct {
	*client.Client
	Version string
	Host    string // where published ports are reached
}

// chosenContext is read once, so that all brokers of a run are on one engine.
var chosenContext = sync.OnceValues(func() (dockerContext, error) {
	tclog.SetDefault(tclog.NewNoopLogger())
	current, err := currentContext(config.Dir())
	if err != nil {
		return current, fmt.Errorf("%w: %w", ErrNoEngine, err)
	}
	return current, nil
})

// Connect returns the engine that the user has chosen. The caller closes it.
func Connect(ctx context.Context) (*Engine, error) {
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	found, err := findEngine(ctx)
	if err != nil {
		return nil, err
	}
	about, err := found.ServerVersion(ctx, client.ServerVersionOptions{})
	if err != nil {
		return nil, errors.Join(noEngine(err), found.Close())
	}
	return &Engine{Client: found, Version: about.Version, Host: publishedHost(found.DaemonHost(), os.Getenv(hostOverride))}, nil
}

// findEngine takes the engine of the Docker context, and with the default context lets testcontainers find one.
func findEngine(ctx context.Context) (*client.Client, error) {
	current, err := chosenContext()
	if err != nil {
		return nil, err
	}
	if current.name == "" {
		return discover(ctx, os.Getenv(client.EnvOverrideHost))
	}
	direct, err := current.dial(ctx)
	if err != nil {
		return nil, err
	}
	// The tc.host of ~/.testcontainers.properties comes before a context, if it answers.
	if named := testcontainers.ReadConfig().Config.TestcontainersHost; named != "" {
		if preferred, err := discover(ctx, named); err == nil {
			_ = direct.Close() // it only drops idle connections
			return preferred, nil
		}
	}
	return direct, nil
}

// discover has testcontainers find an engine, which must be the named one if there is a name. Where that one
// does not answer, testcontainers would go on to others.
func discover(ctx context.Context, named string) (*client.Client, error) {
	found, err := testcontainers.NewDockerClientWithOpts(ctx)
	if err != nil {
		return nil, noEngine(err)
	}
	if named != "" && named != found.DaemonHost() {
		return nil, errors.Join(fmt.Errorf("%w at DOCKER_HOST", ErrNoEngine), found.Close())
	}
	return found.Client, nil
}

// ErrNoEngine begins the error of a machine on which none answers.
var ErrNoEngine = errors.New("no Docker engine answers")

func noEngine(cause error) error {
	if errors.Is(cause, context.Canceled) {
		return cause
	}
	if errors.Is(cause, os.ErrPermission) {
		return fmt.Errorf("%w: this user may not open its socket", ErrNoEngine)
	}
	return ErrNoEngine // the rest is a list of the places that were tried
}

// publishedHost is loopback, unless the user has named another host.
func publishedHost(daemon, override string) string {
	host := override
	if u, err := url.Parse(daemon); host == "" && err == nil && u.Scheme != "unix" && u.Scheme != "npipe" {
		host = u.Hostname()
	}
	if host == "" || host == "localhost" {
		return loopback
	}
	return host
}

// PublishOn is the address to which the engine binds published ports. The zero address is all of them.
func (e *Engine) PublishOn() netip.Addr {
	if addr, err := netip.ParseAddr(e.Host); err == nil && addr.IsLoopback() {
		return addr
	}
	return netip.Addr{}
}

// CheckShares says why the engine's containers cannot use a disk of the lab's. They must run on this very kernel.
func (e *Engine) CheckShares(ctx context.Context) error {
	if err := disk.Check(true); err != nil {
		return err
	}
	about, err := e.Info(ctx, client.InfoOptions{})
	if err != nil {
		return err
	}
	kernel, _ := hostinfo.KernelVersionWithContext(ctx) // in doubt, it is another
	if !strings.HasPrefix(e.DaemonHost(), "unix:") || about.Info.KernelVersion != kernel || about.Info.OperatingSystem == "Docker Desktop" {
		return errors.New("the Docker engine is remote or in a virtual machine, and cannot share one; use --launcher local")
	}
	return nil
}

// Labels go on all that is made for a workspace, so that [Engine.RemoveAll] finds it.
func Labels(workspace string) map[string]string {
	return map[string]string{workspaceLabel: workspace, ownerLabel: owner()}
}

// ToTheEnd returns a context for engine calls that make or remove something.
func ToTheEnd(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), engineLimit)
}

// owner tells this user's workspaces from those of other users and machines that share the engine.
func owner() string {
	hostname, _ := os.Hostname() // the user's number alone still serves
	return fmt.Sprintf("%d@%s", os.Getuid(), hostname)
}

// RemoveAll removes this owner's containers, networks and volumes whose workspace is picked, and names them.
func (e *Engine) RemoveAll(ctx context.Context, pick func(workspace string) bool) (removed []string, err error) {
	filters := make(client.Filters).Add("label", ownerLabel+"="+owner())
	var group errgroup.Group
	remove := func(what string, labels map[string]string, do func() error) {
		if pick(labels[workspaceLabel]) {
			removed = append(removed, what)
			group.Go(func() error {
				if err := do(); err != nil && !errdefs.IsNotFound(err) {
					return fmt.Errorf("removing %s: %w", what, err)
				}
				return nil
			})
		}
	}

	containers, err := e.ContainerList(ctx, client.ContainerListOptions{All: true, Filters: filters})
	for _, c := range containers.Items {
		remove("container "+c.ID[:12], c.Labels, func() error { return e.RemoveContainer(ctx, c.ID) })
	}
	if err := errors.Join(err, group.Wait()); err != nil {
		return nil, err
	}
	networks, networksErr := e.NetworkList(ctx, client.NetworkListOptions{Filters: filters})
	for _, n := range networks.Items {
		remove("network "+n.Name, n.Labels, func() error {
			_, err := e.NetworkRemove(ctx, n.ID, client.NetworkRemoveOptions{})
			return err
		})
	}
	volumes, volumesErr := e.VolumeList(ctx, client.VolumeListOptions{Filters: filters})
	for _, v := range volumes.Items {
		remove("volume "+v.Name, v.Labels, func() error {
			_, err := e.VolumeRemove(ctx, v.Name, client.VolumeRemoveOptions{})
			return err
		})
	}
	if err := errors.Join(networksErr, volumesErr, group.Wait()); err != nil {
		return nil, err
	}
	return removed, nil
}

// RemoveContainer kills a container, and removes it with its anonymous volumes.
func (e *Engine) RemoveContainer(ctx context.Context, id string) error {
	_, err := e.ContainerRemove(ctx, id, client.ContainerRemoveOptions{Force: true, RemoveVolumes: true})
	return err
}
