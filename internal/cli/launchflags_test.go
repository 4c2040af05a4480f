package cli

import (
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq"
)

func parseLaunchFlags(t *testing.T, line string) *launchFlags {
	t.Helper()
	cmd := &cobra.Command{}
	flags := (&app{brokers: []drivers.Broker{nats.Broker(), rabbitmq.Broker()}}).addLaunchFlags(cmd)
	if err := cmd.ParseFlags(strings.Fields(line)); err != nil {
		t.Fatal(err)
	}
	return flags
}

func TestLaunchFlagsThatAreWrongCalls(t *testing.T) {
	const attach = "--launcher attach --nats-url nats://host "
	for line, want := range map[string]string{
		"--launcher podman":                            "there are auto, docker, local, attach",
		"--launcher local --nats-image mine":           "--nats-image needs --launcher docker",
		"--nats-url nats://host":                       "--nats-url needs --launcher attach",
		"--launcher attach":                            "--nats-url or BROKERLAB_NATS_URL",
		attach + "--rabbitmq-stream-port 1":            "needs --rabbitmq-url",
		attach + "--nats-tls-ca launchflags_test.go":   "holds no PEM certificate",
		attach + "--nats-tls-cert no-such-certificate": "no-such-certificate",
	} {
		if _, err := parseLaunchFlags(t, line).open(nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}

func TestLaunchFlagsRepeatTheRunWithoutCredentials(t *testing.T) {
	t.Setenv("BROKERLAB_RABBITMQ_URL", "amqp://lab:hunter2@host")
	flags := parseLaunchFlags(t, "--launcher attach --nats-url nats://hunter2@host --rabbitmq-management-url http://host")
	if _, err := flags.open(nil); err != nil || !flags.attached("nats") || !flags.attached("rabbitmq") {
		t.Errorf("not both brokers are attached: %v", err)
	}
	if want := []string{"--launcher", "attach", "--rabbitmq-management-url", "http://host"}; !slices.Equal(flags.args(), want) {
		t.Errorf("got %q", flags.args())
	}
	if parseLaunchFlags(t, "").attached("rabbitmq") {
		t.Error("the environment alone attached a broker")
	}
}
