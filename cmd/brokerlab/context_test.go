package main

import (
	"crypto/sha256"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/internal/tests/testcert"
	"github.com/brokerlab/brokerlab/internal/tests/testkit"
)

// emptyEngine answers as a Docker engine that holds nothing, and counts as broken if its version is "broken".
func emptyEngine(version string) *httptest.Server {
	return httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Api-Version", "1.47")
		w.Header().Set("Content-Type", "application/json")
		switch _, path, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/"); {
		case path == "" || path == "info" || path == "version":
			fmt.Fprintf(w, `{"Version": %q}`, version)
		case version == "broken":
			http.Error(w, `{"message": "the test's engine is broken"}`, http.StatusInternalServerError)
		case path == "containers/json" || path == "networks":
			fmt.Fprint(w, "[]")
		case path == "volumes":
			fmt.Fprint(w, "{}")
		default:
			http.NotFound(w, r)
		}
	}))
}

// serveEngine returns the address of an empty engine on a socket of its own.
func serveEngine(t *testing.T, version string) string {
	t.Helper()
	dir := testkit.Must(os.MkdirTemp("", "engine"))(t) //nolint:usetesting // a test's name makes the path too long for a socket
	engine, socket := emptyEngine(version), filepath.Join(dir, "socket")
	testkit.Check(t, engine.Listener.Close())
	engine.Listener = testkit.Must(net.Listen("unix", socket))(t)
	engine.Start()
	t.Cleanup(func() {
		engine.Close()
		testkit.Check(t, os.RemoveAll(dir))
	})
	return "unix://" + socket
}

// addContext writes what docker context create does.
func (d desk) addContext(name, host string, certs map[string]string) {
	id := fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	d.write(".docker/contexts/meta/"+id+"/meta.json",
		fmt.Sprintf(`{"Name": %q, "Metadata": {}, "Endpoints": {"docker": {"Host": %q, "SkipTLSVerify": false}}}`, name, host))
	for file, text := range certs {
		d.write(".docker/contexts/tls/"+id+"/docker/"+file, text)
	}
}

func TestDockerContexts(t *testing.T) {
	t.Parallel()
	certs, secure := testcert.New(t), emptyEngine("4.0")
	secure.TLS = certs.Config
	secure.StartTLS()
	defer secure.Close()

	d := newDesk(t, map[string]string{".docker/config.json": `{"currentContext": "colima"}`})
	d.addContext("colima", serveEngine(t, "1.0"), nil)
	d.addContext("rancher", serveEngine(t, "2.0"), nil)
	d.addContext("broken", serveEngine(t, "broken"), nil)
	d.addContext("stopped", "unix://"+filepath.Join(d.dir, "gone"), nil)
	d.addContext("far", "ssh://127.0.0.1", nil)
	d.addContext("secure", "tcp://"+secure.Listener.Addr().String(), map[string]string{"ca.pem": certs.CA, "cert.pem": certs.Cert, "key.pem": certs.Key})
	with := func(env ...string) desk {
		d.env = append([]string{
			"HOME=" + d.dir, "BROKERLAB_CACHE=" + t.TempDir(), "BROKERLAB_NO_PULL=1", "DOCKER_CONFIG=", "DOCKER_HOST=", "DOCKER_CONTEXT=",
		}, env...)
		return d
	}

	for want, env := range map[string][]string{
		"engine 1.0":             nil,
		"engine 2.0":             {"DOCKER_CONTEXT=rancher"},
		"engine 3.0":             {"DOCKER_CONTEXT=rancher", "DOCKER_HOST=" + serveEngine(t, "3.0")},
		"engine 4.0":             {"DOCKER_CONTEXT=secure"},
		"engine 1.0 lacks":       {"HOME=" + t.TempDir(), "DOCKER_CONFIG=" + filepath.Join(d.dir, ".docker")},
		`context "stopped"`:      {"DOCKER_CONTEXT=stopped"},
		`context "nonesuch"`:     {"DOCKER_CONTEXT=nonesuch"},
		`context "far" uses ssh`: {"DOCKER_CONTEXT=far"},
	} {
		said, _ := with(env...).command("doctor").CombinedOutput() // its exit code depends on the machine
		if !strings.Contains(string(said), want) {
			t.Errorf("with %q doctor did not say %q:\n%s", env, want, said)
		}
	}
	broken := with("DOCKER_CONTEXT=broken")
	broken.run([]string{"clean"}, 3, "the test's engine is broken")
	broken.run([]string{"compare", "worker-crash", "--target", "nats-core", "--launcher", "docker"}, 3, "the test's engine is broken")
}
