package install

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/brokerlab/brokerlab/drivers"
)

// command is a server that is one executable.
type command struct {
	broker drivers.Broker
	recipe drivers.Program
}

func (c command) atHand(ctx context.Context, version string) (Program, bool) {
	if self, err := os.Executable(); err == nil && version == c.recipe.Linked {
		env := []string{drivers.LinkedEnv + "=" + c.recipe.Command}
		return Program{Executable: self, Bin: filepath.Dir(self), Env: env, source: "built in"}, true
	}
	if c.recipe.Inspect != nil {
		if found, has, err := c.inspect(ctx, c.recipe.Command); err == nil && has == version {
			found.source = "on PATH"
			return found, true
		}
	}
	if dir, err := folderOf(c.broker.Name, version); err == nil && installed(dir) {
		found, _, err := c.inspect(ctx, filepath.Join(dir, "bin", c.recipe.Command))
		found.source = inCache
		return found, err == nil
	}
	return Program{}, false
}

func (c command) passedOver(ctx context.Context, _ string) string {
	if _, _, err := c.inspect(ctx, c.recipe.Command); err != nil && !errors.Is(err, exec.ErrNotFound) {
		return fmt.Sprintf("; the %s on PATH is of no use: %v", c.recipe.Command, err)
	}
	return ""
}

// inspect looks a command up, by name or by path, and asks the recipe what it is.
func (c command) inspect(ctx context.Context, name string) (found Program, version string, err error) {
	path, err := exec.LookPath(name)
	if err != nil {
		return Program{}, "", err
	}
	found = Program{Executable: path, Bin: filepath.Dir(path)}
	if c.recipe.Inspect != nil {
		found.Executable, version, err = c.recipe.Inspect(ctx, path)
	}
	return found, version, err
}

// downloads installs a version as bin/COMMAND of its folder.
func (c command) downloads(_ context.Context, version string) ([]download, error) {
	dir, err := folderOf(c.broker.Name, version)
	if err != nil {
		return nil, err
	}
	if target := followLinks(dir); c.recipe.NoSpaces && strings.Contains(dir+target, " ") {
		return nil, fmt.Errorf("%s cannot run from a path with a space, and would be fetched into %q; set %s to a folder without one",
			c.recipe.Command, filepath.Dir(target), CacheEnv)
	}
	name := c.broker.Title + " " + version
	ways := "put that version of " + c.recipe.Command + " on PATH"
	if c.recipe.Inspect == nil {
		ways = "use --launcher docker"
	}
	if c.recipe.GoPackage != "" {
		if tool, err := exec.LookPath("go"); err == nil {
			cmd := exec.Command(tool, "install", c.recipe.GoPackage+"@v"+version)
			cmd.Env = append(os.Environ(), "GOBIN="+filepath.Join(dir, "bin"), "CGO_ENABLED=0", "GOFLAGS=", "GOOS=", "GOARCH=")
			return []download{{name: name, how: "with go install", dir: dir, cmd: cmd}}, nil
		}
		ways = "install Go (https://go.dev/dl), or " + ways
	}
	if c.recipe.Conda != "" {
		if d, can := fromConda(name, dir, c.recipe.Conda+"=="+version); can {
			return []download{d}, nil
		}
		ways = installConda + ", or " + ways
	}
	return nil, errors.New(ways)
}

const installConda = "install micromamba (https://mamba.readthedocs.io), mamba or conda"

// fromConda reports false if none of conda's tools is on PATH.
func fromConda(name, dir string, packages ...string) (d download, can bool) {
	for _, tool := range []string{"micromamba", "mamba", "conda"} {
		if path, err := exec.LookPath(tool); err == nil {
			cmd := exec.Command(path, append([]string{"create", "--yes", "--prefix", dir, "--override-channels", "--channel", "conda-forge"}, packages...)...)
			cmd.Env = os.Environ()
			return download{name: name, how: "from conda-forge with " + tool, dir: dir, cmd: cmd}, true
		}
	}
	return download{}, false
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
