package compat

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq"
	"github.com/brokerlab/brokerlab/internal/cli"
	"github.com/brokerlab/brokerlab/internal/output/report"
	"github.com/brokerlab/brokerlab/internal/tests/testkit"
)

func brokers() []drivers.Broker { return []drivers.Broker{nats.Broker(), rabbitmq.Broker()} }

// lab runs a command that must end with a given code.
func lab(t *testing.T, code int, args ...string) {
	t.Helper()
	var stdout, stderr bytes.Buffer
	if got := cli.Run(t.Context(), brokers(), args, &stdout, &stderr); got != code {
		t.Fatalf("%v exited %d, want %d:\n%s%s", args, got, code, &stdout, &stderr)
	}
}

func reportIn(t *testing.T, dir string) *report.Report {
	t.Helper()
	return testkit.Must(report.Read(filepath.Join(dir, "report.json")))(t)
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	return testkit.Must(os.ReadFile(path))(t)
}
