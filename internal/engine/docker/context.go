package docker

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/docker/cli/cli/config"
	"github.com/docker/cli/cli/context/docker"
	contexts "github.com/docker/cli/cli/context/store"
	"github.com/docker/go-connections/tlsconfig"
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

// dial connects to the context's engine, and to no other.
func (c dockerContext) dial(ctx context.Context) (*client.Client, error) {
	direct, err := c.newClient()
	if err != nil {
		return nil, fmt.Errorf("%w: context %q: %w", ErrNoEngine, c.name, err)
	}
	if _, err := direct.Ping(ctx, client.PingOptions{}); err != nil {
		return nil, errors.Join(fmt.Errorf("%w (context %q, at %s)", noEngine(err), c.name, c.host), direct.Close())
	}
	return direct, nil
}

func (c dockerContext) newClient() (*client.Client, error) {
	var options []client.Opt
	if c.certs != "" {
		secure, err := tlsconfig.Client(tlsconfig.Options{
			CAFile: filepath.Join(c.certs, "ca.pem"), CertFile: filepath.Join(c.certs, "cert.pem"), KeyFile: filepath.Join(c.certs, "key.pem"),
			InsecureSkipVerify: !c.verify, MinVersion: tls.VersionTLS12,
		})
		if err != nil {
			return nil, err
		}
		options = append(options, client.WithHTTPClient(&http.Client{Transport: &http.Transport{TLSClientConfig: secure}, CheckRedirect: client.CheckRedirect}))
	}
	return client.New(append(options, client.WithHost(c.host), client.WithAPIVersionFromEnv())...)
}
