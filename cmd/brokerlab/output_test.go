//go:build linux

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/internal/tests/testkit"
)

func closedPipe(t *testing.T) *os.File {
	t.Helper()
	reader, writer, err := os.Pipe()
	testkit.Check(t, err)
	testkit.Check(t, reader.Close())
	t.Cleanup(func() { testkit.Check(t, writer.Close()) })
	return writer
}

func TestAClosedPipeStopsNeitherTheReportNorTheCleaning(t *testing.T) {
	t.Parallel()
	d := newDesk(t, map[string]string{"invoices.yaml": invoices})
	lab, pipe := d.command(onNATS("invoices.yaml", "--verbose", "--out", "out")...), closedPipe(t)
	lab.Stdout, lab.Stderr = pipe, pipe
	if err := lab.Run(); lab.ProcessState.ExitCode() != 2 {
		t.Errorf("the lab ended with %v, want exit code 2", err)
	}
	if left := testkit.Must(filepath.Glob(filepath.Join(d.tmp, "*")))(t); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
	if lost := d.cells("out")["invoices nats-core lost"]; lost != "6" {
		t.Errorf("the report says that core NATS lost %q", lost)
	}
}

func TestOutputThatCannotBeWritten(t *testing.T) {
	t.Parallel()
	d := newDesk(t, map[string]string{"invoices.yaml": invoices, "wrong.yaml": strings.Replace(invoices, "lost: 6", "lost: 41", 1)})
	d.run(onNATS("invoices.yaml", "--out", "out"), 0)
	full := testkit.Must(os.OpenFile("/dev/full", os.O_WRONLY, 0))(t)
	defer func() { testkit.Check(t, full.Close()) }()
	for call, code := range map[string]int{
		"--help": 2, "--version": 2, "completion bash": 2, "list --tag core": 2, "schema": 2, "validate invoices.yaml": 2,
		"render out/report.json": 2, "baseline out/report.json baseline.json": 2, "diff out/report.json out/report.json": 2,
		strings.Join(onNATS("invoices.yaml"), " "): 2,
		strings.Join(onNATS("wrong.yaml"), " "):    1,
	} {
		for stdout, complaints := range map[*os.File]int{full: 1, closedPipe(t): 0} {
			var said strings.Builder
			lab := d.command(strings.Fields(call)...)
			lab.Stdout, lab.Stderr = stdout, &said
			if err := lab.Run(); lab.ProcessState.ExitCode() != code || strings.Count(said.String(), "write /dev/stdout") != complaints {
				t.Errorf("%s > %s ended with %v, want exit code %d and %d complaints:\n%s", call, stdout.Name(), err, code, complaints, &said)
			}
		}
	}
}
