package launch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/engine/docker"
	"github.com/brokerlab/brokerlab/internal/engine/install"
)

// Clean removes what this user's dead runs have left, and names each thing to removed. What belongs to
// a live run stays, and so do finished downloads. It goes on past an error.
func Clean(ctx context.Context, brokers []drivers.Broker, removed func(string)) error {
	return clean(ctx, brokers, workspaceParents(), func(string) bool { return true }, removed)
}

// clean looks for folders under parents, and for the engine's objects whose workspace is in scope.
func clean(ctx context.Context, brokers []drivers.Broker, parents []string, inScope func(string) bool, removed func(string)) error {
	errs := []error{cleanEngine(ctx, inScope, removed)}
	for _, parent := range parents {
		for _, dir := range deadWorkspaces(parent) {
			errs = append(errs, cleanWorkspace(ctx, dir, removed))
		}
	}
	return errors.Join(append(errs, install.Clean(brokers, removed))...)
}

// subfolders follows no link. A folder that cannot be read has none.
func subfolders(parent string) []string {
	entries, _ := os.ReadDir(parent)
	var dirs []string
	for _, entry := range slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return !e.IsDir() }) {
		dirs = append(dirs, filepath.Join(parent, entry.Name()))
	}
	return dirs
}

// deadWorkspaces lists the folders of this user's dead runs.
func deadWorkspaces(parent string) []string {
	return slices.DeleteFunc(subfolders(parent), func(dir string) bool {
		return !strings.HasPrefix(filepath.Base(dir), workspacePrefix) || !ownedByUser(dir) || !abandoned(dir)
	})
}

// abandoned reports whether dir is a workspace whose lab has died.
func abandoned(dir string) bool {
	if _, err := os.Stat(filepath.Join(dir, ledgerName)); err != nil {
		return false
	}
	lock := flock.New(filepath.Join(dir, lockName), flock.SetFlag(os.O_RDWR))
	free, _ := lock.TryLock() // in doubt, it is alive
	return free && lock.Close() == nil
}

func cleanWorkspace(ctx context.Context, dir string, removed func(string)) error {
	ledger, err := os.ReadFile(filepath.Join(dir, ledgerName))
	if err != nil {
		return err
	}
	for _, pid := range survivors(ctx, string(ledger)) {
		if err := signalGroup(pid, sigKill); err != nil {
			return fmt.Errorf("ending process %d: %w", pid, err)
		}
		removed(fmt.Sprint("process ", pid))
	}
	if err := releaseDisks(dir, removed); err != nil {
		return err
	}
	// A process that is dying may still be writing.
	if err := repeat(ctx, answerLimit, func(context.Context) error { return os.RemoveAll(dir) }); err != nil {
		return err
	}
	removed("folder " + dir)
	return nil
}

func cleanEngine(ctx context.Context, inScope func(string) bool, removed func(string)) error {
	e, err := docker.Connect(ctx)
	if errors.Is(err, docker.ErrNoEngine) {
		return nil
	} else if err != nil {
		return err
	}
	things, err := e.RemoveAll(ctx, func(workspace string) bool {
		// A restart of the machine empties the temporary folder, and keeps containers.
		_, err := os.Stat(workspace)
		return inScope(workspace) && (errors.Is(err, fs.ErrNotExist) || abandoned(workspace))
	})
	for _, thing := range things {
		removed(thing)
	}
	return errors.Join(err, e.Close())
}
