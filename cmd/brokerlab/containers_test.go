//go:build containers

package main

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestContainersGiveTheSameFacts(t *testing.T) {
	d := newDesk(t, nil)
	for _, launcher := range []string{"local", "docker"} {
		d.run(append([]string{"compare", "--launcher", launcher, "--out", launcher}, coreScenarios...), 0, "35 cells")
	}
	if diff := cmp.Diff(d.cells("local"), d.cells("docker")); diff != "" {
		t.Errorf("(-local +docker):\n%s", diff)
	}
}
