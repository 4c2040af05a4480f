// Package watch runs a scenario file again whenever it is saved.
//
// The system's events only say when to look. What counts as a save is decided by reading the files, so it
// does not matter how an editor writes them, nor whether events were lost.
package watch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"
)

const (
	// quiet is the pause that ends a save. An editor's steps, such as truncate and write, come closer together.
	quiet = 40 * time.Millisecond
	// patience ends the wait for a pause, in a folder where something else is written all the time.
	patience = 400 * time.Millisecond
)

// Watcher waits for something to happen to some files and folders. It is not safe for concurrent use.
type Watcher struct {
	names  []string
	added  bool // a name is new since the last Wait
	events *fsnotify.Watcher
}

// New watches files, and folders with all that is in them but hidden folders. The caller must Close it.
func New(names []string) (*Watcher, error) {
	events, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, fmt.Errorf("cannot watch files: %w", err)
	}
	w := &Watcher{names: slices.Clone(names), events: events}
	if err := w.cover(); err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

// Close ends the watch.
func (w *Watcher) Close() { _ = w.events.Close() } // nothing was written

// Add watches more files and folders. If one is new, the next Wait returns at once, as it may have changed already.
func (w *Watcher) Add(names []string) {
	for _, name := range names {
		if !slices.Contains(w.names, name) {
			w.names, w.added = append(w.names, name), true
		}
	}
}

// Wait returns when a file may have changed since the last Wait or New returned, or when ctx ends. An error
// names a folder that cannot be watched; the others still are.
func (w *Watcher) Wait(ctx context.Context) error {
	if w.added {
		w.added = false
		return w.cover()
	}
	var pause, limit <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-pause:
			return w.cover()
		case <-limit:
			return w.cover()
		case <-w.events.Events:
		case <-w.events.Errors: //nolint:errcheck // such as lost events, which is a reason to look
		}
		pause = time.After(quiet)
		if limit == nil {
			limit = time.After(patience)
		}
	}
}

// cover watches folders, never files, since a file that is saved by a rename is a new one. It is repeated
// because folders come and go.
func (w *Watcher) cover() (err error) {
	// A folder that is made while its parent is not yet watched sends no event, so look until none is new.
	for covered, more := map[string]bool{}, true; more; {
		more = false
		for _, name := range w.names {
			for _, folder := range foldersOf(name) {
				folder, failed := filepath.EvalSymlinks(folder)
				if failed != nil || covered[folder] {
					continue
				}
				covered[folder], more = true, true
				if failed := w.events.Add(folder); failed != nil && !errors.Is(failed, fs.ErrNotExist) {
					err = fmt.Errorf("cannot watch the folder %q: %w", folder, failed)
				}
			}
		}
	}
	return err
}

// foldersOf lists the folders in which a change to a file or folder would show.
func foldersOf(name string) []string {
	if absolute, err := filepath.Abs(name); err == nil {
		name = absolute
	}
	parent := filepath.Dir(name)
	for !isFolder(parent) && parent != filepath.Dir(parent) {
		parent = filepath.Dir(parent)
	}
	if !isFolder(name) { // a folder that has been removed comes here too, and its return shows in the parent
		return []string{parent, homeOf(name)}
	}
	var folders []string
	_ = fs.WalkDir(os.DirFS(name), ".", func(path string, entry fs.DirEntry, err error) error {
		switch full := filepath.Join(name, path); {
		case err != nil: // whoever lists the files meets it too
		case entry.IsDir() && path != "." && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case entry.IsDir():
			folders = append(folders, full)
		case entry.Type()&fs.ModeSymlink != 0:
			folders = append(folders, homeOf(full))
		}
		return nil //nolint:nilerr // the other folders are still watched
	})
	return folders
}

// homeOf is the folder that really holds a file, which may be named by a link.
func homeOf(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	} else if target, err := os.Readlink(path); err == nil { // the target is gone for now
		if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(path), target)
		}
		path = target
	}
	return filepath.Dir(path)
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
