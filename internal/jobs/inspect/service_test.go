package inspect_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/internal/jobs/inspect"
	"github.com/brokerlab/brokerlab/internal/tests/testkit"
)

// wantNoSecret reads all that a call printed and wrote.
func wantNoSecret(t *testing.T, out, printed string) {
	t.Helper()
	if strings.Contains(printed, secret) {
		t.Errorf("the terminal has the secret:\n%s", printed)
	}
	testkit.Check(t, filepath.WalkDir(out, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.Contains(read(t, path), secret) {
			t.Errorf("%s has the secret", path)
		}
		return err
	}))
}

func queuesOf(found *inspect.Inspection) (names []string) {
	for _, v := range found.Variants {
		for _, q := range v.Queues {
			names = append(names, q.Name+" "+q.Type)
		}
	}
	return names
}

func hasFinding(found *inspect.Inspection, kind inspect.Kind, subject string) bool {
	return slices.ContainsFunc(found.Variants[0].Findings, func(f inspect.Finding) bool { return f.Kind == kind && f.Subject == subject })
}

func TestWhatAServiceDeclaresIsInspected(t *testing.T) {
	t.Parallel()
	service := filepath.Join(t.TempDir(), "service.exe")
	if said, err := exec.Command("go", "build", "-o", service, "./testdata/service").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, said)
	}
	t.Run("one that stays up", func(t *testing.T) {
		t.Parallel()
		out, found, printed := inspected(t, "--target", "rabbitmq-quorum", "--", service, "stay", "--password="+secret)
		if got := queuesOf(found); !slices.Equal(got, []string{"jobs quorum"}) || !hasFinding(found, inspect.DeadLettersLost, "jobs") || hasFinding(found, inspect.Unroutable, "control") {
			t.Errorf("queues %v:\n%s", got, printed)
		}
		wantNoSecret(t, out, printed)
	})
	t.Run("a script", func(t *testing.T) {
		t.Parallel()
		_, found, printed := inspected(t, "--target", "nats-jetstream", "--", service)
		if queues := found.Variants[0].Queues; len(queues) != 1 || queues[0].Poison.Deliveries != 3 || !hasFinding(found, inspect.Volatile, "JOBS/work") {
			t.Errorf("queues %+v:\n%s", queues, printed)
		}
	})
	for want, args := range map[string][]string{
		"no database":                   {"--target", "nats-jetstream", "--", service, "fail", "--token", secret},
		"declared nothing within 3s":    {"--target", "nats-jetstream", "--start-within", "3s", "--", service, "idle"},
		"before it connected":           {"--target", "nats-jetstream", "--", "go", "version"},
		"give --target one of nats-jet": {"--target", "nats-core", "--", service},
		"is no topology file":           {"--", service, "--token", secret},
		"with -- before it and no file": {"--target", "nats-jetstream", os.DevNull, "--", service},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			code, printed := lab(t, slices.Concat([]string{"inspect", "--launcher", "local"}, args)...)
			if code != 2 || !strings.Contains(printed, want) || strings.Contains(printed, secret) {
				t.Errorf("exit %d:\n%s", code, printed)
			}
		})
	}
}
