package disk

import (
	"context"
	"path/filepath"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

// node is a file or a folder. Its methods here deal with names, and those in write_linux.go with content.
type node struct {
	*fs.LoopbackNode
	disk      *Disk
	rewritten bool // it was truncated to nothing, and has not been closed since; the disk's lock guards it
}

var _ interface {
	fs.NodeWrapChilder
	fs.NodeCreater
	fs.NodeOpener
	fs.NodeOpendirHandler
	fs.NodeMkdirer
	fs.NodeUnlinker
	fs.NodeRenamer
	fs.NodeAccesser
	fs.NodeStatfser
	fs.NodeWriter
	fs.NodeSetattrer
	fs.NodeAllocater
	fs.NodeFsyncer
	fs.NodeFlusher
	fs.NodeCopyFileRanger
	fs.NodeIoctler
	fs.NodeTmpfiler
} = (*node)(nil)

func (n *node) WrapChild(_ context.Context, child fs.InodeEmbedder) fs.InodeEmbedder {
	return &node{LoopbackNode: child.(*fs.LoopbackNode), disk: n.disk}
}

func (n *node) backingPath(name string) string {
	return filepath.Join(n.disk.backing, n.Path(nil), name)
}

// backingFlags lets the journal read what is about to be overwritten. The kernel itself sends a sync after each
// write to a file that was opened with O_SYNC or O_DSYNC.
func backingFlags(flags uint32) uint32 {
	if flags&unix.O_ACCMODE == unix.O_WRONLY {
		flags = flags&^unix.O_ACCMODE | unix.O_RDWR
	}
	return flags &^ (unix.O_SYNC | unix.O_DSYNC | unix.O_DIRECT)
}

func (n *node) Open(ctx context.Context, flags uint32) (fs.FileHandle, uint32, syscall.Errno) {
	return n.LoopbackNode.Open(ctx, backingFlags(flags))
}

// listing is an open folder that cannot sync itself, so that a sync of it comes to [node.Fsync].
type listing interface {
	fs.FileReaddirenter
	fs.FileSeekdirer
	fs.FileReleasedirer
}

func (n *node) OpendirHandle(ctx context.Context, flags uint32) (fs.FileHandle, uint32, syscall.Errno) {
	handle, fuseFlags, errno := n.LoopbackNode.OpendirHandle(ctx, flags)
	if errno != 0 {
		return nil, 0, errno
	}
	return &struct{ listing }{handle.(listing)}, fuseFlags, 0
}

func (n *node) Create(ctx context.Context, name string, flags, mode uint32, out *fuse.EntryOut) (*fs.Inode, fs.FileHandle, uint32, syscall.Errno) {
	n.disk.mu.Lock()
	defer n.disk.mu.Unlock()
	if errno := n.refusal(growing); errno != 0 {
		return nil, nil, 0, errno
	}
	made, handle, fuseFlags, errno := n.LoopbackNode.Create(ctx, name, backingFlags(flags), mode, out)
	return made, handle, fuseFlags, n.disk.passOn(errno)
}

func (n *node) Mkdir(ctx context.Context, name string, mode uint32, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	n.disk.mu.Lock()
	defer n.disk.mu.Unlock()
	if errno := n.refusal(growing); errno != 0 {
		return nil, errno
	}
	made, errno := n.LoopbackNode.Mkdir(ctx, name, mode, out)
	return made, n.disk.passOn(errno)
}

func (n *node) Unlink(ctx context.Context, name string) syscall.Errno {
	n.disk.mu.Lock()
	defer n.disk.mu.Unlock()
	if errno := n.refusal(naming); errno != 0 {
		return errno
	}
	gone, isFile := fileAt(n.backingPath(name))
	errno := n.LoopbackNode.Unlink(ctx, name)
	if errno == 0 && isFile && gone.Nlink == 1 {
		n.disk.journal.drop(gone.Ino)
	}
	return errno
}

func fileAt(path string) (about unix.Stat_t, isFile bool) {
	err := unix.Lstat(path, &about)
	return about, err == nil && about.Mode&unix.S_IFMT == unix.S_IFREG
}

// Rename is durable at once. But a file that is not synced, and replaces another, has that one's content after a cut.
func (n *node) Rename(ctx context.Context, name string, parent fs.InodeEmbedder, newName string, flags uint32) syscall.Errno {
	n.disk.mu.Lock()
	defer n.disk.mu.Unlock()
	if errno := n.refusal(naming); errno != 0 {
		return errno
	}
	journal, target := &n.disk.journal, parent.(*node).backingPath(newName)
	moved, _ := fileAt(n.backingPath(name))
	gone, replaces := fileAt(target)
	replaces = replaces && flags == 0 && gone.Ino != moved.Ino

	unsynced, old := journal.dirty[moved.Ino], journal.dirty[gone.Ino]
	if replaces && unsynced != nil && old == nil {
		file, err := openBacking(target, unix.O_RDONLY)
		if err != nil {
			return fs.ToErrno(err)
		}
		defer file.Close() //nolint:errcheck // only read
		old = &undo{file: file, size: gone.Size, pages: map[int64][]byte{}}
	}
	errno := n.LoopbackNode.Rename(ctx, name, parent, newName, flags)
	if errno != 0 || !replaces {
		return errno
	}
	if unsynced != nil {
		errno = fs.ToErrno(unsynced.inherit(old))
	}
	if gone.Nlink == 1 {
		journal.drop(gone.Ino)
	}
	return errno
}

// Access answers for the lab's user, who does the work for every caller.
func (n *node) Access(_ context.Context, mask uint32) syscall.Errno {
	return fs.ToErrno(unix.Access(n.backingPath(""), mask))
}

func (n *node) Statfs(ctx context.Context, out *fuse.StatfsOut) syscall.Errno {
	errno := n.LoopbackNode.Statfs(ctx, out)
	n.disk.mu.Lock()
	defer n.disk.mu.Unlock()
	if n.disk.fault == Full {
		out.Bfree, out.Bavail = 0, 0
		n.disk.touched++
	}
	return errno
}
