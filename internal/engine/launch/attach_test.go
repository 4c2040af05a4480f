package launch

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"

	psnet "github.com/shirou/gopsutil/v4/net"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

func attachTo(t *testing.T, attachment drivers.Attachment, spec Spec) (Cluster, error) {
	t.Helper()
	return tryStart(t, Options{Launcher: Attach, Attachments: map[string]drivers.Attachment{spec.Broker.Name: attachment}}, spec)
}

func wantNoSecret(t *testing.T, err error, words string) {
	t.Helper()
	wantError(t, err, words)
	if strings.Contains(err.Error(), "hunter2") {
		t.Errorf("the error shows the password: %v", err)
	}
}

func TestAttachToNATS(t *testing.T) {
	theirs := start(t, Local, natsSpec())
	url := func(password string) drivers.Attachment {
		return drivers.Attachment{URL: fmt.Sprintf("nats://%s:%s@%s", cell, password, theirs.Addr(1, "client"))}
	}
	c, err := attachTo(t, url(theirs.password), natsSpec())
	must(t, err)
	if c.Server().Version != theirs.version || !c.Info().Serial || c.Info().Launcher != Attach {
		t.Errorf("got version %s and %+v", c.Server().Version, c.Info())
	}
	harmful, clustered, configured, older := natsSpec(facts.Kill), natsSpec(), natsSpec(), natsSpec()
	clustered.Topology.Clusters, configured.Settings, older.Version = []int{3}, drivers.Native{"max_payload": int64(1)}, "2.0.0"
	refusals := []error{c.Apply(t.Context(), Order{Fault: facts.Kill, Nodes: []int{1}})}
	for _, spec := range []Spec{harmful, clustered, configured} {
		_, err := attachTo(t, url(theirs.password), spec)
		refusals = append(refusals, err)
	}
	for _, err := range refusals {
		if _, skipped := errors.AsType[drivers.Skipped](err); !skipped {
			t.Errorf("got %v, want it skipped", err)
		}
	}
	_, err = attachTo(t, url(theirs.password), older)
	wantError(t, err, "announced version "+theirs.version)
	_, err = attachTo(t, url("hunter2"), natsSpec())
	wantNoSecret(t, err, "Authorization Violation")

	must(t, c.Stop())
	store(t, theirs, 1, 1)
}

// A boot of RabbitMQ is dear, so one serves for all that is asked of it here.
func TestRabbitMQ(t *testing.T) {
	t.Setenv("RABBITMQ_DEFAULT_USER", "the-users-own")
	spec := Spec{Broker: rabbitmq.Broker(), Settings: drivers.Native{"vm_memory_high_watermark": map[string]any{"absolute": "10MB"}}}
	spec.Broker.Recipe.AlarmSettings = nil // as if the machine had run out of memory
	c := start(t, Local, spec)

	t.Run("memory alarm", func(t *testing.T) {
		must(t, repeat(t.Context(), bootLimit, func(context.Context) error {
			if c.Trouble() == nil {
				return errors.New("no trouble")
			}
			return nil
		}))
		wantError(t, c.Trouble(), "raised an alarm", "memory resource limit")
	})

	t.Run("loopback only", func(t *testing.T) {
		listeners := 0
		for _, p := range c.host.(*localHost).processes {
			sockets, err := psnet.ConnectionsPid("tcp", int32(p.cmd.Process.Pid))
			must(t, err)
			for _, socket := range sockets {
				if socket.Status == "LISTEN" {
					listeners++
					if !net.ParseIP(socket.Laddr.IP).IsLoopback() {
						t.Errorf("%s listens on %v", p.cmd.Path, socket.Laddr)
					}
				}
			}
		}
		if want := len(allPorts(spec.Broker.Recipe)); listeners < want {
			t.Errorf("found %d listeners, want %d", listeners, want)
		}
	})

	t.Run("attach", func(t *testing.T) {
		url := func(password string) drivers.Attachment {
			return drivers.Attachment{
				URL:     fmt.Sprintf("amqp://%s:%s@%s", administrator, password, c.Addr(1, "amqp")),
				Options: map[string]string{"management-url": "http://" + c.Addr(1, "management")},
			}
		}
		attached, err := attachTo(t, url(c.password), Spec{Broker: spec.Broker})
		must(t, err)
		if got := attached.Server().Version; got != spec.Broker.DefaultVersion || attached.Info().Serial {
			t.Errorf("got version %s and %+v", got, attached.Info())
		}
		_, err = attachTo(t, url("hunter2"), Spec{Broker: spec.Broker})
		wantNoSecret(t, err, "username or password not allowed")
	})
}
