package launch

import (
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/drivers/rabbitmq"
	"github.com/brokerlab/brokerlab/internal/engine/install"
)

// With --quiet, micromamba fails without a word.
func TestAVersionThatCondaLacksIsNamedAsTheCause(t *testing.T) {
	t.Setenv(install.CacheEnv, t.TempDir())
	t.Setenv("CONDA_OFFLINE", "true")
	_, err := tryStart(t, Options{Launcher: Local}, Spec{Broker: rabbitmq.Broker(), Version: "0.0.1"})
	wantError(t, err, "cannot get RabbitMQ 0.0.1", "its log:", "rabbitmq-server")
}

func TestSaysWhatToInstall(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	t.Setenv(install.CacheEnv, t.TempDir())
	spec := natsSpec()
	spec.Version, spec.Broker.Recipe.Program.Conda = "0.0.1", "nats-server"
	var said []string
	_, err := tryStart(t, Options{Progress: func(line string) { said = append(said, line) }}, spec)
	wantError(t, err, "install micromamba", "install Go", "on PATH", "cannot run in docker either")
	if len(said) != 1 || !strings.HasPrefix(said[0], "NATS 0.0.1 runs as a local process: ") {
		t.Errorf("auto said %q", said)
	}
}
