package launch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/brokerlab/brokerlab/drivers"
)

// program is a server that can be run here.
type program struct {
	executable string
	bin        string   // the folder of its tools, which goes first on PATH
	env        []string // NAME=value
	source     string   // where it is from, in words
}

var errCannotGet = errors.New("cannot get")

// findProgram returns a version of a broker's server, which it fetches if it is not at hand.
func findProgram(ctx context.Context, broker drivers.Broker, version string, progress func(string)) (program, error) {
	if found, ok := programAtHand(ctx, broker, version); ok {
		return found, nil
	}
	dir, err := installDir(broker, version)
	if err == nil {
		err = fetch(ctx, broker, version, dir, progress)
	}
	if err != nil {
		return program{}, fmt.Errorf("%w %s %s: %w%s", errCannotGet, broker.Title, version, err, passedOver(ctx, broker.Recipe.Program))
	}
	found, _, err := inspect(ctx, broker.Recipe.Program, filepath.Join(dir, "bin", broker.Recipe.Program.Command))
	return found, err
}

func programAtHand(ctx context.Context, broker drivers.Broker, version string) (program, bool) {
	recipe := broker.Recipe.Program
	if self, err := os.Executable(); err == nil && version == recipe.Linked {
		env := []string{drivers.LinkedEnv + "=" + recipe.Command}
		return program{executable: self, bin: filepath.Dir(self), env: env, source: "built in"}, true
	}
	if recipe.Inspect != nil {
		if found, has, err := inspect(ctx, recipe, recipe.Command); err == nil && has == version {
			found.source = "on PATH"
			return found, true
		}
	}
	if dir, err := installDir(broker, version); err == nil && installed(dir) {
		found, _, err := inspect(ctx, recipe, filepath.Join(dir, "bin", recipe.Command))
		found.source = "in the cache"
		return found, err == nil
	}
	return program{}, false
}

// passedOver ends a message with why the command on PATH cannot be used, if there is such a one.
func passedOver(ctx context.Context, recipe drivers.Program) string {
	if _, _, err := inspect(ctx, recipe, recipe.Command); err != nil && !errors.Is(err, exec.ErrNotFound) {
		return fmt.Sprintf("; the %s on PATH is of no use: %v", recipe.Command, err)
	}
	return ""
}

// inspect looks a command up, by name or by path, and asks the recipe what it is.
func inspect(ctx context.Context, recipe drivers.Program, command string) (found program, version string, err error) {
	path, err := exec.LookPath(command)
	if err != nil {
		return program{}, "", err
	}
	found = program{executable: path, bin: filepath.Dir(path)}
	if recipe.Inspect != nil {
		found.executable, version, err = recipe.Inspect(ctx, path)
	}
	return found, version, err
}

func installDir(broker drivers.Broker, version string) (string, error) {
	cache, err := CacheDir()
	return filepath.Join(cache, broker.Name, version), err
}

// completeName marks a finished install, and holds the folder that it was made for. Conda writes that
// folder into what it installs, so an install can be neither renamed into place nor moved.
const completeName = ".complete"

func installed(dir string) bool {
	madeFor, err := os.ReadFile(filepath.Join(dir, completeName))
	return err == nil && string(madeFor) == dir
}

func installLock(dir string, options ...flock.Option) *flock.Flock {
	return flock.New(dir+".lock", options...)
}

// fetch installs a version into dir, unless another run does so first.
func fetch(ctx context.Context, broker drivers.Broker, version, dir string, progress func(string)) (err error) {
	cmd, how, err := installer(broker.Recipe.Program, version, dir)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	name := broker.Title + " " + version
	lock := installLock(dir)
	if got, _ := lock.TryLock(); !got { // an error comes again below
		progress("Waiting for another fetch of " + name)
		if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
			return err
		}
	}
	defer func() { err = errors.Join(err, lock.Close()) }()
	if installed(dir) {
		return nil
	}

	progress(fmt.Sprintf("Fetching %s %s into %s; this is done once", name, how, dir))
	defer remind(progress, "Still fetching "+name)()
	if err := install(ctx, cmd, dir); err != nil {
		return errors.Join(fmt.Errorf("%s failed: %w", filepath.Base(cmd.Path), err), os.RemoveAll(dir))
	}
	return nil
}

func install(ctx context.Context, cmd *exec.Cmd, dir string) error {
	scratch, err := newWorkspace(tempDir())
	if err != nil {
		return err
	}
	cmd.Dir = scratch.dir
	cmd.Env = append(cmd.Env, "TMPDIR="+scratch.dir)
	if err = os.RemoveAll(dir); err == nil { // what a run that was cut off has left
		err = runTool(ctx, cmd)
	}
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, completeName), []byte(dir), 0o644)
	}
	return errors.Join(err, scratch.remove())
}

// installer returns the command that installs a version as dir/bin/COMMAND, or says what is missing.
func installer(recipe drivers.Program, version, dir string) (cmd *exec.Cmd, how string, err error) {
	if target := followLinks(dir); recipe.NoSpaces && strings.Contains(dir+target, " ") {
		return nil, "", fmt.Errorf("%s cannot run from a path with a space, and would be fetched into %q; set %s to a folder without one",
			recipe.Command, target, CacheEnv)
	}
	ways := "put that version of " + recipe.Command + " on PATH"
	if recipe.Inspect == nil {
		ways = "use --launcher docker"
	}
	if recipe.GoPackage != "" {
		if tool, err := exec.LookPath("go"); err == nil {
			cmd = exec.Command(tool, "install", recipe.GoPackage+"@v"+version)
			cmd.Env = append(os.Environ(), "GOBIN="+filepath.Join(dir, "bin"), "CGO_ENABLED=0", "GOFLAGS=", "GOOS=", "GOARCH=")
			return cmd, "with go install", nil
		}
		ways = "install Go (https://go.dev/dl), or " + ways
	}
	if recipe.Conda != "" {
		for _, name := range []string{"micromamba", "mamba", "conda"} {
			if tool, err := exec.LookPath(name); err == nil {
				cmd = exec.Command(tool, "create", "--yes", "--prefix", dir,
					"--override-channels", "--channel", "conda-forge", recipe.Conda+"=="+version)
				cmd.Env = os.Environ()
				return cmd, "from conda-forge with " + name, nil
			}
		}
		ways = "install micromamba (https://mamba.readthedocs.io), mamba or conda, or " + ways
	}
	return nil, "", errors.New(ways)
}

// followLinks resolves the links in an absolute path, whose end need not exist yet.
func followLinks(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(followLinks(parent), filepath.Base(path))
	}
	return path
}

// remind shows that long work goes on, until the returned function is called.
func remind(progress func(string), text string) (stop func()) {
	began, ticker := time.Now(), time.NewTicker(15*time.Second)
	quit, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		for {
			select {
			case <-ticker.C:
				progress(fmt.Sprintf("%s (%s)", text, time.Since(began).Round(time.Second)))
			case <-quit:
				return
			}
		}
	}()
	return func() {
		ticker.Stop()
		close(quit)
		<-done
	}
}
