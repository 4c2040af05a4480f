//go:build unix

package kit_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/drivers/kit"
)

func TestAProgramIsAskedForItsVersion(t *testing.T) {
	path := filepath.Join(t.TempDir(), "server")
	if err := os.WriteFile(path, []byte("#!/bin/sh\necho \"server $1 v=7.0.1 bits=64\"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	if executable, version, err := kit.VersionBy(`--version v=(\S+)`)(t.Context(), path); executable != path || version != "7.0.1" {
		t.Errorf("got %q, %q, %v", executable, version, err)
	}
	if _, _, err := kit.VersionBy(`release (\S+)`)(t.Context(), path); !strings.Contains(fmt.Sprint(err), "gave no version") {
		t.Errorf("got %v", err)
	}
}
