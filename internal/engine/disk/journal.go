package disk

import (
	"errors"
	"io"
	"os"
)

// pageSize is the unit in which old content is saved. It has no bearing on what a cut keeps.
const pageSize = 4096

// journal holds an undo for each file that has changed since it was last durable, by inode.
type journal struct{ dirty map[uint64]*undo }

// undo is what it takes to give a file its durable content again.
type undo struct {
	file  *os.File         // stays open, as the file may be renamed, and its inode must not be used again
	size  int64            // of the durable content
	pages map[int64][]byte // by offset, those of the durable content that have changed since

	// A sync of any file makes ext4 commit its journal. That makes a truncation to nothing durable. It also
	// writes out a file that has been closed since then, or that was renamed over another.
	emptied, replaced bool
}

func (j *journal) add(inode uint64, file *os.File, size int64) *undo {
	if j.dirty == nil {
		j.dirty = map[uint64]*undo{}
	}
	j.dirty[inode] = &undo{file: file, size: size, pages: map[int64][]byte{}}
	return j.dirty[inode]
}

// save keeps the durable content from one offset up to another, which is about to change.
func (u *undo) save(from, to int64) error {
	if from >= u.size {
		return nil
	}
	for at := from - from%pageSize; at < min(to, u.size); at += pageSize {
		if u.pages[at] != nil {
			continue
		}
		page := make([]byte, min(pageSize, u.size-at))
		if _, err := u.file.ReadAt(page, at); err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		u.pages[at] = page
	}
	return nil
}

// inherit makes the durable content of another file this one's, as it is about to take that file's name.
func (u *undo) inherit(old *undo) error {
	if err := old.save(0, old.size); err != nil {
		return err
	}
	u.size, u.pages, u.replaced = old.size, old.pages, true
	return nil
}

// drop makes a file durable as it is.
func (j *journal) drop(inode uint64) {
	if u := j.dirty[inode]; u != nil {
		_ = u.file.Close() // nothing was written through it
		delete(j.dirty, inode)
	}
}

// keep makes the files that are picked durable.
func (j *journal) keep(pick func(*undo) bool) {
	for inode, u := range j.dirty {
		if pick(u) {
			j.drop(inode)
		}
	}
}

// sync makes one file durable, and with it what ext4 would commit.
func (j *journal) sync(inode uint64) {
	j.drop(inode)
	j.keep(func(u *undo) bool { return u.replaced })
	for _, u := range j.dirty {
		if u.emptied {
			u.size, u.pages, u.emptied = 0, map[int64][]byte{}, false
		}
	}
}

func (j *journal) rollBack() error {
	var errs []error
	for _, u := range j.dirty {
		errs = append(errs, u.file.Truncate(u.size))
		for at, page := range u.pages {
			_, err := u.file.WriteAt(page, at)
			errs = append(errs, err)
		}
		errs = append(errs, u.file.Close())
	}
	j.dirty = nil
	return errors.Join(errs...)
}
