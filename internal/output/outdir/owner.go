package outdir

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/internal/base/yamlfile"
)

// sumsFile has a line for each hash: the SHA-256, two spaces, and the file's name.
const sumsFile = ".brokerlab.sums"

// notOwn is the refusal to replace a file.
type notOwn struct{ path, why string }

func (e notOwn) Error() string {
	return yamlfile.Printable(fmt.Sprintf("%s %s, so the lab will not replace it; move it, or write somewhere else", e.path, e.why))
}

// The reasons for a refusal.
const (
	isInput   = "is an input of this run"
	isEdited  = "has been edited since the lab wrote it"
	isForeign = "is not the lab's own output"
)

// owner knows whose each file of a folder is, for as long as the folder is locked.
type owner struct {
	Folder
	// sums has the hashes that are the lab's, by name: that of the last text, and that of the one before, which is
	// still there if a run was killed between recording and renaming.
	sums map[string][]string
	logs map[string]bool // see namedByHistory
}

func newOwner(f Folder) (*owner, error) {
	text, err := os.ReadFile(f.path(sumsFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	o := &owner{Folder: f, sums: map[string][]string{}}
	for line := range strings.Lines(string(text)) {
		if sum, name, ok := strings.Cut(strings.TrimSpace(line), "  "); ok {
			o.sums[name] = append(o.sums[name], sum)
		}
	}
	return o, nil
}

// owns reports whether the lab may remove a file. An empty one that it has not written holds nothing, but may mean something.
func (o *owner) owns(name string) bool {
	info, err := os.Lstat(o.path(name))
	return err == nil && (info.Size() > 0 || o.sums[name] != nil) && o.mayReplace(name) == nil
}

// mayReplace says why a file is not the lab's. A recorded hash decides, and without one the file's content.
func (o *owner) mayReplace(name string) error {
	file, inputs := o.path(name), o.Inputs
	if subfolder := path.Dir(name); subfolder != "." && Among(o.path(subfolder), inputs) {
		inputs = []string{file}
	}
	return mayReplace(file, inputs, func() (why string, err error) {
		if o.sums[name] == nil {
			return o.recognize(name), nil
		}
		sum, err := sumOf(file)
		if !slices.Contains(o.sums[name], sum) {
			why = isEdited
		}
		return why, err
	})
}

// mayReplace has the rules that hold for every file. judge says why one that holds something is not the lab's, if it is not.
func mayReplace(file string, inputs []string, judge func() (why string, err error)) error {
	why := ""
	info, err := os.Lstat(file)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
	case Among(file, inputs):
		why = isInput
	case info.IsDir():
		why = "is a folder"
	case !info.Mode().IsRegular():
		why = "is a link or a device"
	case info.Size() > 0:
		why, err = judge()
	}
	if err == nil && why != "" {
		return notOwn{file, why}
	}
	return err
}

// Among reports whether a file or folder is one of some others, by whatever path.
func Among(file string, others []string) bool {
	this, err := os.Stat(file)
	return err == nil && slices.ContainsFunc(others, func(other string) bool {
		that, err := os.Stat(other)
		return err == nil && os.SameFile(this, that)
	})
}

// admit takes note of the hash of a file that is written aside, unless something would be lost by putting it in place.
func (o *owner) admit(file File) error {
	sum, err := sumOf(file.From)
	if err != nil {
		return err
	}
	before, _ := sumOf(o.path(file.Name)) // mayReplace tells of whatever is wrong with it
	if before == sum {
		o.sums[file.Name] = []string{sum}
		return nil
	}
	if err := o.mayReplace(file.Name); err != nil {
		return err
	}
	o.sums[file.Name] = []string{sum}
	if before != "" {
		o.sums[file.Name] = []string{sum, before}
	}
	return nil
}

// saveSums leaves out the files that are neither there nor coming.
func (o *owner) saveSums(coming []File) error {
	comes := map[string]bool{}
	for _, file := range coming {
		comes[file.Name] = true
	}
	var text []byte
	for _, name := range slices.Sorted(maps.Keys(o.sums)) {
		if _, err := os.Lstat(o.path(name)); err == nil || comes[name] {
			for _, sum := range o.sums[name] {
				text = fmt.Appendf(text, "%s  %s\n", sum, name)
			}
		}
	}
	aside := o.aside("brokerlab")
	defer func() { _ = os.Remove(aside) }() // gone already if it took its place
	if err := writeNew(aside, Text(sumsFile, text).Write); err != nil {
		return err
	}
	return os.Rename(aside, o.path(sumsFile))
}

// open opens nothing but a regular file: a pipe would block, and the lab makes no links.
func open(path string) (*os.File, error) {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	return os.Open(path)
}

func sumOf(path string) (string, error) {
	file, err := open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }() // only read
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return "", err
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}
