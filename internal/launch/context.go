package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/docker/cli/cli/config"
	"github.com/docker/cli/cli/context/docker"
	contexts "github.com/docker/cli/cli/context/store"
	"github.com/moby/moby/client"
)

// dockerContext is the engine that the docker command has been told to use. The zero value is the default.
type dockerContext struct {
	name, host string
	certs      string // the folder of ca.pem, cert.pem and key.pem; empty without TLS
	verify     bool
}

// currentContext chooses as the docker command does: DOCKER_HOST, DOCKER_CONTEXT, and then the
// currentContext of config.json in its configuration folder.
func currentContext(dir string) (dockerContext, error) {
	settings, _ := config.Load(dir) // the docker command also goes on without a file that it cannot read
	name := cmp.Or(os.Getenv("DOCKER_CONTEXT"), settings.CurrentContext, "default")
	if name == "default" || os.Getenv(client.EnvOverrideHost) != "" {
		return dockerContext{}, nil
	}
	endpoints := contexts.EndpointTypeGetter(docker.DockerEndpoint, func() any { return &docker.EndpointMeta{} })
	saved := contexts.New(filepath.Join(dir, "contexts"), contexts.NewConfig(nil, endpoints))
	about, err := saved.GetMetadata(name)
	if err != nil {
		return dockerContext{}, err
	}
	endpoint, err := docker.EndpointFromContext(about)
	if err != nil {
		return dockerContext{}, fmt.Errorf("context %q: %w", name, err)
	}
	if strings.HasPrefix(endpoint.Host, "ssh:") {
		return dockerContext{}, fmt.Errorf("context %q uses ssh, which the lab cannot; choose another with DOCKER_CONTEXT", name)
	}
	found := dockerContext{name: name, host: endpoint.Host}
	files, err := saved.ListTLSFiles(name)
	if len(files[docker.DockerEndpoint]) > 0 {
		found.certs, found.verify = filepath.Join(saved.GetStorageInfo(name).TLSPath, docker.DockerEndpoint), !endpoint.SkipTLSVerify
	}
	return found, err
}

// export puts the context into the environment, which is where testcontainers looks.
func (c dockerContext) export() error {
	verify := ""
	if c.verify {
		verify = "1"
	}
	return errors.Join(os.Setenv(client.EnvOverrideHost, c.host), os.Setenv(client.EnvOverrideCertPath, c.certs), os.Setenv(client.EnvTLSVerify, verify))
}

// ping asks the exported context's engine alone. Where that is down, testcontainers would try others.
func (c dockerContext) ping(ctx context.Context) error {
	direct, err := client.New(client.FromEnv)
	if err != nil {
		return fmt.Errorf("%w: context %q: %w", errNoEngine, c.name, err)
	}
	if _, err = direct.Ping(ctx, client.PingOptions{}); err != nil {
		err = fmt.Errorf("%w (context %q, at %s)", noEngine(err), c.name, c.host)
	}
	return errors.Join(err, direct.Close())
}
