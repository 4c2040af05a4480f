package install

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq"
	"github.com/brokerlab/brokerlab/internal/tests/testkit"
)

const toyModule = "example.test/toy"

var toy = drivers.Broker{Name: "toy", Title: "Toy", Recipe: drivers.Recipe{Program: drivers.Program{Command: "toy", GoPackage: toyModule}}}

// serveToy points the real go command at a proxy that has version 1.0.0 of a tiny program, and the lab
// at an empty cache. It returns that version's folder. The download is left to send.
func serveToy(t *testing.T, send func(w http.ResponseWriter, r *http.Request, archive []byte)) string {
	t.Helper()
	var archive bytes.Buffer
	files := zip.NewWriter(&archive)
	for name, text := range map[string]string{"go.mod": "module " + toyModule, "main.go": "package main; func main() {}"} {
		file, err := files.Create(toyModule + "@v1.0.0/" + name)
		testkit.Check(t, err)
		fmt.Fprintln(file, text)
	}
	testkit.Check(t, files.Close())
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch strings.TrimPrefix(r.URL.Path, "/"+toyModule+"/@v/") {
		case "list":
			fmt.Fprintln(w, "v1.0.0")
		case "v1.0.0.info":
			fmt.Fprint(w, `{"Version": "v1.0.0"}`)
		case "v1.0.0.mod":
			fmt.Fprintln(w, "module", toyModule)
		case "v1.0.0.zip":
			send(w, r, archive.Bytes())
		default:
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(proxy.Close)

	modules, cache := t.TempDir(), filepath.Join(t.TempDir(), "a cache")
	t.Cleanup(func() { // Go leaves its modules read-only
		testkit.Check(t, filepath.WalkDir(modules, func(path string, _ fs.DirEntry, _ error) error { return os.Chmod(path, 0o700) }))
	})
	for name, value := range map[string]string{
		"GOPROXY": proxy.URL, "GONOPROXY": "none", "GOSUMDB": "off", "GOMODCACHE": modules, CacheEnv: cache,
	} {
		t.Setenv(name, value)
	}
	return filepath.Join(cache, "toy", "1.0.0")
}

func quiet(string) {}

func find(ctx context.Context, broker drivers.Broker, version string, progress func(string)) (Program, error) {
	run := func(ctx context.Context, tool *exec.Cmd) error {
		cmd := exec.CommandContext(ctx, tool.Path, tool.Args[1:]...)
		cmd.Dir, cmd.Env = os.TempDir(), tool.Env
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", cmp.Or(ctx.Err(), err), out)
		}
		return nil
	}
	return Fetcher{Run: run, Progress: progress}.Find(ctx, broker, version)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got error %v, want one with %q", err, part)
		}
	}
}

func TestAFailedDownloadLeavesTheCacheSound(t *testing.T) {
	const cutOff, hang, whole = 0, 1, 2
	var mode atomic.Int32
	interrupted, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	dir := serveToy(t, func(w http.ResponseWriter, r *http.Request, archive []byte) {
		w.Header().Set("Content-Length", fmt.Sprint(len(archive)))
		switch mode.Load() {
		case cutOff:
			archive = archive[:len(archive)/2]
		case hang:
			interrupt()
			<-r.Context().Done()
		}
		_, _ = w.Write(archive)
	})

	_, err := find(t.Context(), toy, "2.0.0", quiet)
	wantError(t, err, "cannot get Toy 2.0.0", "404")
	_, err = find(t.Context(), toy, "1.0.0", quiet)
	wantError(t, err, "cannot get Toy 1.0.0", "unexpected EOF")
	mode.Store(hang)
	if _, err := find(interrupted, toy, "1.0.0", quiet); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, want the context's error", err)
	}
	if left := folders("toy"); len(left) > 0 {
		t.Fatalf("the cache holds %v", left)
	}

	// A lab that was killed while it fetched leaves a part of the files.
	testkit.Check(t, os.MkdirAll(filepath.Join(dir, "bin"), 0o755))
	testkit.Check(t, os.WriteFile(filepath.Join(dir, "bin", "toy"), []byte("half"), 0o755))
	mode.Store(whole)
	found, err := find(t.Context(), toy, "1.0.0", quiet)
	testkit.Check(t, err)
	testkit.Check(t, exec.Command(found.Executable).Run())
}

func TestRunsShareTheCache(t *testing.T) {
	dir := serveToy(t, func(w http.ResponseWriter, _ *http.Request, archive []byte) { _, _ = w.Write(archive) })
	var fetches atomic.Int32
	var runs errgroup.Group
	for range 4 {
		runs.Go(func() error {
			found, err := find(t.Context(), toy, "1.0.0", func(line string) {
				if strings.HasPrefix(line, "Fetching Toy 1.0.0") {
					fetches.Add(1)
				}
			})
			if err != nil {
				return err
			}
			return exec.Command(found.Executable).Run()
		})
	}
	testkit.Check(t, runs.Wait())
	if fetches.Load() != 1 {
		t.Errorf("fetched %d times", fetches.Load())
	}

	// Of four folders, clean may take only the one whose fetch has died.
	dead, fetching, foreign := dir+"-dead", dir+"-fetching", dir+"-foreign"
	for _, folder := range []string{dead, fetching, foreign} {
		testkit.Check(t, os.Mkdir(folder, 0o755))
	}
	testkit.Check(t, os.WriteFile(dead+".lock", nil, 0o644))
	lock := lockOf(fetching)
	testkit.Check(t, lock.Lock())
	testkit.Check(t, Clean([]drivers.Broker{toy}, quiet))
	testkit.Check(t, lock.Close())
	if exists(dead) || !exists(fetching) || !exists(foreign) || !installed(dir) {
		t.Errorf("clean left %v", folders("toy"))
	}
}

func TestAPathWithASpaceIsRefusedBeforeAnyDownload(t *testing.T) {
	spaced, link := filepath.Join(t.TempDir(), "my home"), filepath.Join(t.TempDir(), "link")
	testkit.Check(t, errors.Join(os.Mkdir(spaced, 0o755), os.Symlink(spaced, link)))
	for _, tool := range []string{"micromamba", "rabbitmq-server"} {
		testkit.Check(t, os.WriteFile(filepath.Join(spaced, tool), []byte("#!/bin/sh\nexit 1\n"), 0o755))
	}
	t.Setenv("PATH", spaced)
	broker := rabbitmq.Broker()
	for _, parent := range []string{spaced, link} {
		t.Setenv(CacheEnv, filepath.Join(parent, "cache"))
		words := []string{"would be fetched into", "my home", "set " + CacheEnv, "on PATH is of no use"}
		_, err := find(t.Context(), broker, broker.DefaultVersion, func(line string) { t.Errorf("it began to work: %s", line) })
		wantError(t, err, words...)
		can, finding := Survey(t.Context(), broker)
		wantError(t, errors.New(finding), words...)
		if can {
			t.Errorf("doctor says yes: %s", finding)
		}
	}
}
