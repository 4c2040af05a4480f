package lab

import (
	"slices"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq"
)

var both = []drivers.Broker{nats.Broker(), rabbitmq.Broker()}

// launchOf reads flags that each have a value.
func launchOf(line string) Launch {
	options := map[string]string{}
	for pair := range slices.Chunk(strings.Fields(line), 2) {
		options[strings.TrimPrefix(pair[0], "--")] = pair[1]
	}
	launcher := options["launcher"]
	delete(options, "launcher")
	return Launch{Launcher: launcher, Options: options}
}

func TestLaunchFlagsThatAreWrongCalls(t *testing.T) {
	const attach = "--launcher attach --nats-url nats://host "
	for line, want := range map[string]string{
		"--launcher podman":                            "there are auto, docker, local, attach",
		"--launcher local --nats-image mine":           "--nats-image needs --launcher docker",
		"--nats-url nats://host":                       "--nats-url needs --launcher attach",
		"--launcher attach":                            "--nats-url or BROKERLAB_NATS_URL",
		attach + "--rabbitmq-stream-port 1":            "needs --rabbitmq-url",
		attach + "--nats-tls-ca launch_test.go":        "holds no PEM certificate",
		attach + "--nats-tls-cert no-such-certificate": "no-such-certificate",
	} {
		if _, err := launchOf(line).open(both, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}

func TestLaunchFlagsRepeatTheRunWithoutCredentials(t *testing.T) {
	t.Setenv("BROKERLAB_RABBITMQ_URL", "amqp://lab:hunter2@host")
	flags := launchOf("--launcher attach --nats-url nats://hunter2@host --rabbitmq-management-url http://host")
	if _, err := flags.open(both, nil); err != nil || !flags.Attached(nats.Broker()) || !flags.Attached(rabbitmq.Broker()) {
		t.Errorf("not both brokers are attached: %v", err)
	}
	if want := []string{"--launcher", "attach", "--rabbitmq-management-url", "http://host"}; !slices.Equal(flags.Args(), want) {
		t.Errorf("got %q", flags.Args())
	}
	if launchOf("").Attached(rabbitmq.Broker()) {
		t.Error("the environment alone attached a broker")
	}
}
