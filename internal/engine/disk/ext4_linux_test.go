package disk

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/brokerlab/brokerlab/internal/tests/testkit"
)

// ext4 is a real file system on a loop device.
type ext4 struct {
	folder
	image string
}

func (e ext4) run(command ...string) error {
	if out, err := exec.CommandContext(e.t.Context(), command[0], command[1:]...).CombinedOutput(); err != nil {
		return errors.Join(err, errors.New(string(out)))
	}
	return nil
}

// mount keeps the journal from committing by the clock.
func (e ext4) mount() error { return e.run("mount", "-o", "loop,commit=600", e.image, e.dir) }

func newExt4(t *testing.T) ext4 {
	e := ext4{folder{t, t.TempDir()}, filepath.Join(t.TempDir(), "image")}
	if err := errors.Join(e.run("mkfs.ext4", "-q", "-b", "4096", "-E", "lazy_itable_init=0", e.image, "32M"), e.mount()); err != nil {
		t.Skipf("this takes root, mkfs.ext4 and a loop device: %v", err)
	}
	t.Cleanup(func() { testkit.Check(t, unix.Unmount(e.dir, unix.MNT_DETACH)) })
	return e
}

// cut stops the file system with no flush of its journal or its data, and mounts it again.
func (e ext4) cut() {
	const shutdown, noLogFlush = 0x8004587d, 2
	dir, err := os.Open(e.dir)
	testkit.Check(e.t, err)
	testkit.Check(e.t, errors.Join(unix.IoctlSetPointerInt(int(dir.Fd()), shutdown, noLogFlush), dir.Close()))
	testkit.Check(e.t, e.run("umount", e.dir))
	testkit.Check(e.t, e.mount())
}

// commit syncs another file, once the writes that the file system has begun by itself have ended. It begins none.
func commit(f folder) {
	f.with("file", os.O_RDONLY, func(file *os.File) error {
		return unix.SyncFileRange(int(file.Fd()), 0, 0, unix.SYNC_FILE_RANGE_WAIT_BEFORE)
	})
	f.write("other", os.O_SYNC|os.O_TRUNC, []byte("x"), 0)
}

func TestTheDiskAgreesWithExt4(t *testing.T) {
	const appendAndCommit = "an append, and a sync of another file"
	next := []byte("next!")
	renameOver := func(f folder) {
		f.write("draft", 0, next, 0)
		testkit.Check(f.t, os.Rename(f.path("draft"), f.path("file")))
	}
	// Each case begins with a durable file that has "old".
	cases := []struct {
		name, want string
		do         func(folder)
	}{
		{"an append", "old", func(f folder) { f.write("file", 0, next, 3) }},
		{appendAndCommit, "old", func(f folder) { f.write("file", 0, next, 3); commit(f) }},
		{"an append, and fsync", "oldnext!", func(f folder) { f.write("file", 0, next, 3); f.sync("file") }},
		{"an append with O_SYNC", "oldnext!", func(f folder) { f.write("file", unix.O_SYNC, next, 3) }},
		{"an append with O_DSYNC", "oldnext!", func(f folder) { f.write("file", unix.O_DSYNC, next, 3) }},
		{"an overwrite", "old", func(f folder) { f.write("file", 0, next, 0) }},
		{"an overwrite with msync", "new", func(f folder) { f.writeMapped("file", []byte("new")) }},
		{"a truncation", "old", func(f folder) { testkit.Check(f.t, os.Truncate(f.path("file"), 1)) }},
		{"fallocate", "old", func(f folder) {
			f.with("file", os.O_WRONLY, func(file *os.File) error { return unix.Fallocate(int(file.Fd()), 0, 0, 9000) })
		}},
		{"a new file, and a sync of another", "", func(f folder) {
			testkit.Check(f.t, os.Remove(f.path("file")))
			f.write("file", 0, next, 0)
			commit(f)
		}},
		{"a rename over it", "old", renameOver},
		{"a rename over it, and a sync of another file", "next!", func(f folder) { renameOver(f); commit(f) }},
		{"a rewrite", "old", func(f folder) { f.write("file", os.O_TRUNC, next, 0) }},
		{"a rewrite, and a sync of another file", "next!", func(f folder) { f.write("file", os.O_TRUNC, next, 0); commit(f) }},
		{"a rewrite that is still open at a sync of another file", "", func(f folder) {
			f.with("file", os.O_WRONLY|os.O_TRUNC, func(file *os.File) error {
				defer f.write("other", os.O_SYNC|os.O_TRUNC, []byte("x"), 0)
				return writing(next, 0)(file)
			})
		}},
	}
	actual, d := newExt4(t), mounted(t)
	systems := map[string]struct {
		folder
		cut func()
	}{"ext4": {actual.folder, actual.cut}, "the disk": {folder{t, d.Dir()}, func() { testkit.Check(t, d.Forget()) }}}
	for _, c := range cases {
		for name, system := range systems {
			testkit.Check(t, os.RemoveAll(system.path("file")))
			system.write("file", os.O_SYNC, []byte("old"), 0)
			system.syncFolder()
			c.do(system.folder)
			system.cut()
			got := string(system.read("file"))
			// One difference is known: ext4 can commit the size of an append inside the last block without its data.
			if name == "ext4" && c.name == appendAndCommit {
				got = strings.TrimRight(got, "\x00")
			}
			if got != c.want {
				t.Errorf("%s: %s has %q after a cut, want %q", c.name, name, got, c.want)
			}
		}
	}
}
