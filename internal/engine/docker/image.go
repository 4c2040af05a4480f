package docker

import (
	"context"
	"strings"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/pkg/authconfig"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"
)

// Image is one that the engine holds.
type Image struct {
	Name, ID string
	Digest   string // the registry's, or the id of an image that was built here
}

// Present returns the first of the images that the engine holds, or a not-found error.
func (e *Engine) Present(ctx context.Context, names []string) (found Image, err error) {
	for _, name := range names {
		var about client.ImageInspectResult
		if about, err = e.ImageInspect(ctx, name); err == nil {
			found = Image{Name: name, ID: about.ID, Digest: about.ID}
			if len(about.RepoDigests) > 0 {
				_, found.Digest, _ = strings.Cut(about.RepoDigests[0], "@")
			}
		}
		if !errdefs.IsNotFound(err) {
			break
		}
	}
	return found, err
}

// Pull tries once. The pull in testcontainers would try an unreachable registry for a quarter of an hour.
func (e *Engine) Pull(ctx context.Context, name string) error {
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
