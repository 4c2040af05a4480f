package launch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/containerd/errdefs"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/base/poll"
	"github.com/brokerlab/brokerlab/internal/engine/docker"
)

// NoPullEnv names the environment variable that, when set, keeps the lab to images that are present.
const NoPullEnv = "BROKERLAB_NO_PULL"

// imageNames lists the images that can serve, best first. Only the first is ever pulled.
func imageNames(broker drivers.Broker, named, version string) []string {
	if named != "" {
		return []string{strings.ReplaceAll(named, "{version}", version)}
	}
	standIn := "brokerlab-standin-" + broker.Name + ":" + version
	return []string{strings.ReplaceAll(broker.Recipe.Image.Name, "{version}", version), standIn}
}

func (l *launcher) findImage(ctx context.Context, e *docker.Engine, broker drivers.Broker, version string) (docker.Image, error) {
	if broker.Recipe.Image.Name == "" {
		return docker.Image{}, errors.New(broker.Title + " has no image")
	}
	names := imageNames(broker, l.Images[broker.Name], version)
	found, err := e.Present(ctx, names)
	if !errdefs.IsNotFound(err) {
		return found, err
	}
	if err := l.pullOnce(ctx, e, names[0]); err != nil {
		return docker.Image{}, fmt.Errorf("the image %s cannot be had (%w)", names[0], err)
	}
	return e.Present(ctx, names)
}

// pullOnce remembers a failure, so that a run of many boots asks a registry once for each image.
func (l *launcher) pullOnce(ctx context.Context, e *docker.Engine, name string) error {
	if os.Getenv(NoPullEnv) != "" {
		return errors.New(NoPullEnv + " is set")
	}
	result := l.pulls.DoChan(name, func() (any, error) {
		if failure, failed := l.failedPulls.Load(name); failed {
			return nil, failure.(error)
		}
		l.Progress("Pulling " + name)
		defer poll.Remind(l.Progress, "Still pulling "+name)()
		err := e.Pull(ctx, name)
		if err != nil && ctx.Err() == nil {
			l.failedPulls.Store(name, err)
		}
		return nil, err
	})
	select {
	case pulled := <-result:
		return pulled.Err
	case <-ctx.Done():
		return ctx.Err()
	}
}
