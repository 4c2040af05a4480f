package disk

import (
	"cmp"
	"context"
	"math"
	"os"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

// demand is what a call asks of the disk.
type demand int

const (
	naming   demand = iota // removes or moves a name
	changing               // changes a file, and needs no more room
	growing
	syncing
)

var refusals = map[Fault]map[demand]syscall.Errno{
	Full:       {growing: unix.ENOSPC},
	WriteError: {changing: unix.EIO, growing: unix.EIO},
	SyncError:  {syncing: unix.EIO},
}

// refusal returns the error that the disk's state gives a call. The caller holds the lock.
func (n *node) refusal(asked demand) syscall.Errno {
	if n.disk.frozen {
		return unix.EIO
	}
	errno := refusals[n.disk.fault][asked]
	if errno == 0 || n.StableAttr().Ino == n.disk.canary {
		return 0
	}
	n.disk.touched++
	return errno
}

// passOn returns the backing folder's answer to a call, and notes one that is the machine's failure. The caller holds the lock.
func (d *Disk) passOn(errno syscall.Errno) syscall.Errno {
	switch errno {
	case unix.ENOSPC, unix.EDQUOT, unix.EIO, unix.EROFS, unix.EMFILE, unix.ENFILE:
		d.failure = cmp.Or[error](d.failure, errno)
	}
	return errno
}

// fillsHole reports whether a part of a file, from one offset up to another, has no room on the disk yet. Seeking also
// takes room that fallocate has reserved for a hole, so each hole is reserved to see whether that takes blocks.
func fillsHole(fd int, from, to int64) bool {
	for from < to {
		hole, err := unix.Seek(fd, from, unix.SEEK_HOLE)
		if err != nil || hole >= to {
			return false
		}
		if from, err = unix.Seek(fd, hole, unix.SEEK_DATA); err != nil { // the hole reaches to the end
			from = to
		}
		length := (min(from, to) - hole + pageSize - 1) / pageSize * pageSize // only whole pages can be given back
		var before, after unix.Stat_t
		if cmp.Or(unix.Fstat(fd, &before), unix.Fallocate(fd, unix.FALLOC_FL_KEEP_SIZE, hole, length), unix.Fstat(fd, &after)) != nil {
			return true // where nothing can be reserved, every hole is a real one
		}
		if after.Blocks > before.Blocks {
			_ = unix.Fallocate(fd, unix.FALLOC_FL_KEEP_SIZE|unix.FALLOC_FL_PUNCH_HOLE, hole, length) // what can reserve can give back
			return true
		}
	}
	return false
}

func openBacking(path string, flags int) (*os.File, error) {
	fd, err := unix.Open(path, flags|unix.O_CLOEXEC|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), path), nil
}

func descriptor(handle fs.FileHandle) int {
	fd, _ := handle.(*fs.LoopbackFile).PassthroughFd() // a closed file gives an error further on
	return fd
}

// prepare comes before each change to a file's content from one offset up to another, after which the file
// has at least the size given. It returns the file's undo, or nil for a file that has no name left.
func (n *node) prepare(fd int, from, to, size int64) (*undo, syscall.Errno) {
	var about unix.Stat_t
	if err := unix.Fstat(fd, &about); err != nil {
		return nil, fs.ToErrno(err)
	}
	asked := changing
	if size > about.Size || n.disk.fault == Full && fillsHole(fd, from, size) {
		asked = growing
	}
	if errno := n.refusal(asked); errno != 0 || about.Nlink == 0 {
		return nil, errno
	}
	u := n.disk.journal.dirty[about.Ino]
	if u == nil {
		own, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
		if err != nil {
			return nil, n.disk.passOn(fs.ToErrno(err))
		}
		u = n.disk.journal.add(about.Ino, os.NewFile(uintptr(own), n.backingPath("")), about.Size)
	}
	return u, n.disk.passOn(fs.ToErrno(u.save(from, to)))
}

func (n *node) Write(ctx context.Context, handle fs.FileHandle, data []byte, offset int64) (uint32, syscall.Errno) {
	n.disk.mu.Lock()
	defer n.disk.mu.Unlock()
	end := offset + int64(len(data))
	if _, errno := n.prepare(descriptor(handle), offset, end, end); errno != 0 {
		return 0, errno
	}
	written, errno := handle.(fs.FileWriter).Write(ctx, data, offset)
	if errno == 0 && int(written) < len(data) { // the rest found no room
		_ = n.disk.passOn(unix.ENOSPC) // the caller learns it from its next write
	}
	return written, n.disk.passOn(errno)
}

func (n *node) Allocate(ctx context.Context, handle fs.FileHandle, offset, length uint64, mode uint32) syscall.Errno {
	n.disk.mu.Lock()
	defer n.disk.mu.Unlock()
	end := int64(offset + length)
	size := end
	if mode&unix.FALLOC_FL_PUNCH_HOLE != 0 { // which needs no room
		size = 0
	}
	if _, errno := n.prepare(descriptor(handle), int64(offset), end, size); errno != 0 {
		return errno
	}
	return n.disk.passOn(handle.(fs.FileAllocater).Allocate(ctx, offset, length, mode))
}

// Setattr also serves truncation, which the kernel sends for O_TRUNC too.
func (n *node) Setattr(ctx context.Context, handle fs.FileHandle, in *fuse.SetAttrIn, out *fuse.AttrOut) syscall.Errno {
	if !isRoot() { // a container gives its files to its own user, which an ordinary user cannot do for it
		in.Valid &^= fuse.FATTR_UID | fuse.FATTR_GID
	}
	size, truncates := in.GetSize()
	if !truncates {
		return n.LoopbackNode.Setattr(ctx, handle, in, out)
	}
	n.disk.mu.Lock()
	defer n.disk.mu.Unlock()
	var fd int
	if handle != nil {
		fd = descriptor(handle)
	} else {
		file, err := openBacking(n.backingPath(""), unix.O_RDWR)
		if err != nil {
			return fs.ToErrno(err)
		}
		defer file.Close() //nolint:errcheck // nothing is written through it
		fd = int(file.Fd())
	}
	u, errno := n.prepare(fd, int64(size), math.MaxInt64, 0) // a hole takes no room
	if errno != 0 {
		return errno
	}
	if u != nil && size == 0 {
		u.emptied, n.rewritten = true, true
	}
	return n.LoopbackNode.Setattr(ctx, handle, in, out)
}

// Fsync serves files and folders, and fdatasync, msync, O_SYNC and O_DSYNC too.
func (n *node) Fsync(context.Context, fs.FileHandle, uint32) syscall.Errno {
	n.disk.mu.Lock()
	defer n.disk.mu.Unlock()
	errno := n.refusal(syncing)
	if errno == 0 {
		n.disk.journal.sync(n.StableAttr().Ino)
	}
	return errno
}

// Flush comes when a file is closed, which by itself makes nothing durable.
func (n *node) Flush(context.Context, fs.FileHandle) syscall.Errno {
	n.disk.mu.Lock()
	defer n.disk.mu.Unlock()
	if u := n.disk.journal.dirty[n.StableAttr().Ino]; u != nil && n.rewritten {
		u.replaced = true
	}
	n.rewritten = false
	return 0
}

// The calls below would go round the journal. Without them, the kernel or the caller falls back on plain writes.

func (*node) CopyFileRange(context.Context, fs.FileHandle, uint64, *fs.Inode, fs.FileHandle, uint64, uint64, uint64) (uint32, syscall.Errno) {
	return 0, unix.ENOSYS
}

func (*node) Ioctl(context.Context, fs.FileHandle, uint32, uint64, []byte, []byte) (int32, syscall.Errno) {
	return 0, unix.ENOTTY
}

func (*node) Tmpfile(context.Context, uint32, uint32, *fuse.EntryOut) (*fs.Inode, fs.FileHandle, uint32, syscall.Errno) {
	return nil, nil, 0, unix.ENOSYS
}
