package disk

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Corrupt damages every copy of some bytes, and returns the files that held one, by their paths on the disk.
// It flips one bit in the middle of each copy, or else ends the file in the middle of the first. Nothing may be
// using the disk. A damaged file is durable, so that no later cut mends it.
func (d *Disk) Corrupt(content []byte, truncate bool) (files []string, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	err = filepath.WalkDir(d.backing, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		if err != nil || !bytes.Contains(data, content) {
			return err
		}
		about, err := entry.Info()
		if err != nil {
			return err
		}
		d.journal.keep(func(u *undo) bool {
			other, err := u.file.Stat()
			return err == nil && os.SameFile(about, other)
		})
		files = append(files, filepath.ToSlash(path[len(d.backing)+1:]))
		if truncate {
			return os.Truncate(path, int64(bytes.Index(data, content)+len(content)/2))
		}
		return flip(path, data, content)
	})
	return files, err
}

func flip(path string, data, content []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	for from := 0; err == nil; from += len(content) {
		found := bytes.Index(data[from:], content)
		if found < 0 {
			break
		}
		from += found
		middle := from + len(content)/2
		_, err = file.WriteAt([]byte{data[middle] ^ 1}, int64(middle))
	}
	return errors.Join(err, file.Close())
}
