//go:build containers

package main

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestContainersGiveTheSameFacts(t *testing.T) {
	d := newDesk(t, nil)
	for _, launcher := range []string{"local", "docker"} {
		d.run([]string{"compare", "--tag", "core", "--launcher", launcher, "--out", launcher}, 0, "35 cells")
	}
	if diff := cmp.Diff(d.cells("local"), d.cells("docker")); diff != "" {
		t.Errorf("(-local +docker):\n%s", diff)
	}
}
