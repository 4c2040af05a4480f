package cli

import (
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq"
	"github.com/brokerlab/brokerlab/internal/engine/install"
)

func TestDoctorOnABareMachine(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	t.Setenv(install.CacheEnv, t.TempDir())
	bare := []drivers.Broker{nats.Broker(), rabbitmq.Broker()}
	for i := range bare {
		bare[i].Recipe.Image = drivers.Image{} // so that an engine here changes nothing
	}
	var out strings.Builder
	if code := Run(t.Context(), bare, []string{"doctor"}, &out, &out); code != exitCannotSay {
		t.Errorf("exit %d", code)
	}
	for _, want := range []string{"yes  built in; for other versions, install Go", "install micromamba", "no launcher can start RabbitMQ here"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("no %q in:\n%s", want, &out)
		}
	}
}
