// Package outdir writes the lab's output, and is the only code that replaces or deletes a file where a user keeps
// any. It does that only to the lab's own output, unedited, and never to an input of the same run.
package outdir

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const (
	// lockFile stays in the folder: removing it would let two runs each lock a file of that name.
	lockFile = ".brokerlab.lock"
	// lockPatience is far longer than any run takes to write its files.
	lockPatience = time.Minute
)

// Folder is an output folder. Runs that share one take turns, so that its files are whole and belong together.
type Folder struct {
	Dir    string
	Inputs []string // the files and folders that the run reads
}

// File is a file to write.
type File struct {
	Name  string // within the folder, with slashes
	Write func(io.Writer) error
	From  string // in place of Write: a finished file on the same disk, which is moved
}

// Text is a file with this text.
func Text(name string, text []byte) File {
	return File{Name: name, Write: func(w io.Writer) error { _, err := w.Write(text); return err }}
}

// Check makes the folder, and finds what would keep the lab from writing files of these names there, so that a
// run does not learn that at its end. A name may have a * in it.
func (f Folder) Check(names ...string) error {
	return f.locked(func(o *owner) (err error) {
		for _, name := range names {
			for _, name := range o.expand(name) {
				err = errors.Join(err, o.mayReplace(name))
			}
		}
		if err != nil {
			return err
		}
		sample := f.aside("brokerlab")
		defer func() { _ = os.Remove(sample) }()
		return writeNew(sample, Text("", make([]byte, 16<<10)).Write) // an empty file fits on a full disk
	})
}

// Foreign lists the files that match a pattern, and are not the lab's to replace.
func (f Folder) Foreign(pattern string) (names []string, err error) {
	err = f.locked(func(o *owner) error {
		names = slices.DeleteFunc(o.expand(pattern), o.owns)
		return nil
	})
	return names, err
}

// Write writes all of the files, or none.
func (f Folder) Write(files ...File) error {
	return f.locked(func(o *owner) error { return o.write(files) })
}

// Renew is [Folder.Write], and then removes the rest of the lab's own files from a subfolder, but for the spared.
func (f Folder) Renew(subfolder string, files []File, spared ...string) error {
	stays := map[string]bool{}
	for _, name := range spared {
		stays[name] = true
	}
	for _, file := range files {
		stays[file.Name] = true
	}
	return f.locked(func(o *owner) error {
		stale := slices.DeleteFunc(o.expand(subfolder+"/*"), func(name string) bool { return stays[name] || !o.owns(name) })
		if err := o.write(files); err != nil {
			return err
		}
		return f.remove(stale)
	})
}

// Discard removes the lab's own files from a folder that no other run knows of, and the folder if that empties it.
func (f Folder) Discard() error {
	var subfolders []string
	err := f.locked(func(o *owner) error {
		names := slices.Concat(o.expand("*"), o.expand("*/*"))
		own := slices.DeleteFunc(names, func(name string) bool { return !o.owns(name) || name == lockFile })
		for _, name := range own {
			subfolders = append(subfolders, path.Dir(name))
		}
		return f.remove(own)
	})
	if err != nil {
		return err
	}
	for _, name := range slices.Concat([]string{sumsFile, lockFile}, subfolders, []string{"."}) {
		_ = os.Remove(f.path(name)) // a folder with something of the user's in it stays
	}
	return nil
}

func (f Folder) path(name string) string { return filepath.Join(f.Dir, filepath.FromSlash(name)) }

// aside is where a file is written before it takes its place. The name is fixed, so that the next run sweeps up
// after one that was killed.
func (f Folder) aside(name string) string {
	return f.path(path.Join(path.Dir(name), "."+path.Base(name)+".new"))
}

// expand lists the files that a name with a * stands for.
func (f Folder) expand(name string) []string {
	if !strings.Contains(name, "*") {
		return []string{name}
	}
	names, _ := fs.Glob(os.DirFS(f.Dir), name) // fails only for a bad pattern, and those are the lab's
	return names
}

func (f Folder) remove(names []string) (err error) {
	for _, name := range names {
		err = errors.Join(err, os.Remove(f.path(name)))
	}
	return err
}

func (f Folder) locked(do func(*owner) error) (err error) {
	defer func() {
		if _, refused := errors.AsType[notOwn](err); err != nil && !refused {
			err = fmt.Errorf("cannot write to the folder %s: %w", f.Dir, err)
		}
	}()
	if err := os.MkdirAll(f.Dir, 0o777); err != nil {
		return err
	}
	lock := flock.New(f.path(lockFile), flock.SetPermissions(0o666))
	ctx, cancel := context.WithTimeout(context.Background(), lockPatience)
	defer cancel()
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("another brokerlab has held %s for %s", lockFile, lockPatience)
	} else if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, lock.Unlock()) }()
	o, err := newOwner(f)
	if err != nil {
		return err
	}
	return do(o)
}

// write touches no file until all are written aside, and have their hashes recorded.
func (o *owner) write(files []File) (err error) {
	if len(files) == 0 {
		return nil
	}
	files = slices.Clone(files)
	for i := range files {
		file := &files[i]
		if err := os.MkdirAll(filepath.Dir(o.path(file.Name)), 0o777); err != nil {
			return err
		}
		if file.From == "" {
			file.From = o.aside(file.Name)
			defer func() { _ = os.Remove(file.From) }() // gone already if it took its place
			if err := writeNew(file.From, file.Write); err != nil {
				return err
			}
		}
	}
	for _, file := range files {
		err = errors.Join(err, o.admit(file))
	}
	if err != nil {
		return err
	}
	if err := o.saveSums(files); err != nil {
		return err
	}
	for _, file := range files {
		if err := os.Rename(file.From, o.path(file.Name)); err != nil {
			return err
		}
	}
	return nil
}

func writeNew(path string, write func(io.Writer) error) (err error) {
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	out := bufio.NewWriterSize(file, 64<<10)
	if err := write(out); err != nil {
		return err
	}
	if err := out.Flush(); err != nil {
		return err
	}
	return file.Sync()
}
