//go:build containers

package launch

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/moby/moby/client"
)

func TestDocker(t *testing.T) { runEvery(t, Docker) }

func TestAutoTakesDockerAndNamesTheImage(t *testing.T) {
	var said string
	c, err := tryStart(t, Options{Progress: func(line string) { said += line }}, natsSpec())
	must(t, err)
	info := c.Info()
	if info.Launcher != Docker || info.Image == "" || !strings.Contains(said, info.Image) || !strings.HasPrefix(info.Digest, "sha256:") {
		t.Errorf("said %q, with %+v", said, info)
	}
	n := c.(*cluster).node(1).instance.(*dockerNode)
	about, err := n.engine.ContainerInspect(t.Context(), n.id, client.ContainerInspectOptions{})
	must(t, err)
	for port, bindings := range about.Container.NetworkSettings.Ports {
		for _, binding := range bindings {
			if !binding.HostIP.IsLoopback() {
				t.Errorf("port %s is published on %s", port, binding.HostIP)
			}
		}
	}
}

func TestAnImageThatCannotBeHadIsAskedForOnce(t *testing.T) {
	var requests atomic.Int32
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		http.NotFound(w, r)
	}))
	defer registry.Close()
	t.Setenv(NoPullEnv, "")
	spec := natsSpec()
	spec.Broker.Name, spec.Broker.Recipe.Image.Name = "no-stand-in", registry.Listener.Addr().String()+"/nats:{version}"
	var said string
	l, err := New(Options{Progress: func(line string) { said += line }})
	must(t, err)

	var asked [2]int32
	for i := range asked {
		c, err := l.Start(t.Context(), spec)
		must(t, err)
		must(t, c.Stop())
		if asked[i] = requests.Load(); c.Info().Launcher != Local || !strings.Contains(said, "cannot be had") {
			t.Fatalf("said %q, with %+v", said, c.Info())
		}
	}
	if asked[0] == 0 || asked[1] != asked[0] {
		t.Errorf("the registry had seen %v requests after each start", asked)
	}
}

func TestANamedImageIsNotPassedOver(t *testing.T) {
	_, err := tryStart(t, Options{Images: map[string]string{"nats": "absent:{version}"}}, natsSpec())
	wantError(t, err, "absent:"+natsSpec().Broker.DefaultVersion, "cannot be had")
}
