package kafka

import (
	"testing"

	"github.com/brokerlab/brokerlab/internal/engine/launch"
)

func TestShareGroups(t *testing.T) {
	scenarios := parseArchive(t, "testdata/share.txtar")
	checkExpected(t, runAll(t, launch.Options{Launcher: launch.Local}, testVersion, []string{"kafka-share"}, scenarios...))
}
