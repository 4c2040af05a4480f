package launch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/pkg/authconfig"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"

	"github.com/brokerlab/brokerlab/drivers"
)

// NoPullEnv names the environment variable that, when set, keeps the lab to images that are present.
const NoPullEnv = "BROKERLAB_NO_PULL"

// image is one that the engine holds.
type image struct {
	name, id string
	digest   string // the registry's, or the id of an image that was built here
}

// imageNames lists the images that can serve, best first. Only the first is ever pulled.
func imageNames(broker drivers.Broker, named, version string) []string {
	if named != "" {
		return []string{strings.ReplaceAll(named, "{version}", version)}
	}
	standIn := "brokerlab-standin-" + broker.Name + ":" + version
	return []string{strings.ReplaceAll(broker.Recipe.Image.Name, "{version}", version), standIn}
}

// present returns the first of the images that the engine holds, or a not-found error.
func (e *engine) present(ctx context.Context, names []string) (found image, err error) {
	for _, name := range names {
		var about client.ImageInspectResult
		if about, err = e.ImageInspect(ctx, name); err == nil {
			found = image{name: name, id: about.ID, digest: about.ID}
			if len(about.RepoDigests) > 0 {
				_, found.digest, _ = strings.Cut(about.RepoDigests[0], "@")
			}
		}
		if !errdefs.IsNotFound(err) {
			break
		}
	}
	return found, err
}

func (l *launcher) findImage(ctx context.Context, e *engine, broker drivers.Broker, version string) (image, error) {
	if broker.Recipe.Image.Name == "" {
		return image{}, errors.New(broker.Title + " has no image")
	}
	names := imageNames(broker, l.Images[broker.Name], version)
	found, err := e.present(ctx, names)
	if !errdefs.IsNotFound(err) {
		return found, err
	}
	if err := l.pullOnce(ctx, e, names[0]); err != nil {
		return image{}, fmt.Errorf("the image %s cannot be had (%w)", names[0], err)
	}
	return e.present(ctx, names)
}

// pullOnce remembers a failure, so that a run of many boots asks a registry once for each image.
func (l *launcher) pullOnce(ctx context.Context, e *engine, name string) error {
	if os.Getenv(NoPullEnv) != "" {
		return errors.New(NoPullEnv + " is set")
	}
	result := l.pulls.DoChan(name, func() (any, error) {
		if failure, failed := l.failedPulls.Load(name); failed {
			return nil, failure.(error)
		}
		l.Progress("Pulling " + name)
		defer remind(l.Progress, "Still pulling "+name)()
		err := e.pull(ctx, name)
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

// pull tries once. The pull in testcontainers would try an unreachable registry for a quarter of an hour.
func (e *engine) pull(ctx context.Context, name string) error {
	var options client.ImagePullOptions
	if _, login, err := testcontainers.DockerImageAuth(ctx, name); err == nil { // else there is no login
		if options.RegistryAuth, err = authconfig.Encode(login); err != nil {
			return err
		}
	}
	response, err := e.ImagePull(ctx, name, options)
	if err != nil {
		return err
	}
	return response.Wait(ctx)
}
