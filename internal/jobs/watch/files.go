package watch

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/internal/base/yamlfile"
)

// File is a file as it was when it was read.
type File struct {
	Text []byte
	Err  error // why it could not be read

	saved time.Time
}

// Files is some files as they were last read, by path.
type Files map[string]File

// Refresh reads the files that there are now, and returns those that have been saved since the last time,
// even with the same text, and those that are gone.
func (f Files) Refresh(paths []string) (saved, gone []string) {
	before := maps.Clone(f)
	clear(f)
	for _, path := range paths {
		now := read(path)
		if errors.Is(now.Err, fs.ErrNotExist) {
			continue
		}
		if was, known := before[path]; !known || !was.same(now) {
			saved = append(saved, path)
		}
		f[path] = now
		delete(before, path)
	}
	return saved, slices.Sorted(maps.Keys(before))
}

func (f File) same(other File) bool {
	return f.saved.Equal(other.saved) && bytes.Equal(f.Text, other.Text) && (f.Err == nil) == (other.Err == nil)
}

// read takes the time after the text, so that one save in between does not count as two.
func read(path string) (file File) {
	if file.Err = CheckRegular(path); file.Err == nil {
		file.Text, file.Err = yamlfile.ReadFile(path)
	}
	if info, err := os.Stat(path); err == nil {
		file.saved = info.ModTime()
	}
	return file
}

// CheckRegular refuses a pipe or a device, which is never saved, and may block whoever reads it.
func CheckRegular(path string) error {
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%q is not a regular file, so it cannot be watched", path)
	}
	return err
}
