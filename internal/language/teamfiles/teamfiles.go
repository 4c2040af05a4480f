// Package teamfiles finds the files in which a team keeps its topology, and hands each to the broker that knows it.
package teamfiles

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/topology"
	"github.com/brokerlab/brokerlab/internal/base/yamlfile"
)

// The limits stand well above the export of a large server.
const (
	maxBytes = 64 << 20 // of all files together
	maxFiles = 5000
)

// Source is one broker's layout.
type Source struct {
	Broker drivers.Broker
	topology.Layout
}

// Read takes files, and the JSON and YAML files anywhere in folders. In a folder it passes over what is hidden, the
// folder skip, and what is meant for no broker; passed has a sentence on each such file that a user might miss.
// The error lists every bad file.
func Read(brokers []drivers.Broker, names []string, skip string) (sources []Source, passed []string, err error) {
	return ReadWithInput(brokers, names, skip, nil)
}

// ReadWithInput is [Read], where the name "-" stands for input.
func ReadWithInput(brokers []drivers.Broker, names []string, skip string, input io.Reader) (sources []Source, passed []string, err error) {
	r := &reader{room: maxBytes, seen: map[string]bool{}}
	for _, broker := range brokers {
		if broker.Definitions != nil {
			r.brokers = append(r.brokers, &takings{Broker: broker, places: map[[3]string]int{}})
		}
	}
	skipped, _ := os.Stat(skip) // nil is the same as no file
	for _, name := range names {
		if name == "-" && input != nil {
			err = errors.Join(err, r.takeInput(input))
		} else {
			err = errors.Join(err, r.take(name, skipped))
		}
	}
	for _, broker := range r.brokers {
		layouts, mistake := broker.layouts()
		for _, layout := range layouts {
			layout.Remarks = slices.Concat(layout.Remarks, broker.remarks)
			sources = append(sources, Source{broker.Broker, layout})
		}
		err = errors.Join(err, mistake)
	}
	if err == nil && sources == nil {
		err = fmt.Errorf("%s: no JSON or YAML there defines a topology of %s", strings.Join(names, ", "), r.titles())
	}
	if err != nil {
		lines := append(strings.Split(err.Error(), "\n"), r.hints...)
		for i := range lines {
			lines[i] = yamlfile.Printable(lines[i])
		}
		return nil, nil, errors.New(strings.Join(lines, "\n"))
	}
	return sources, append(r.passed, r.hints...), nil
}

// takings is what has been found for one broker.
type takings struct {
	drivers.Broker
	files     []topology.File
	remarks   []string
	resources []topology.Resource
	places    map[[3]string]int // in resources, by kind, namespace and name
}

func (t *takings) layouts() ([]topology.Layout, error) {
	if t.resources != nil {
		files, remarks, err := t.Definitions.Operator.Convert(t.resources)
		if err != nil {
			return nil, err
		}
		t.files, t.remarks = append(t.files, files...), remarks
	}
	if t.files == nil {
		return nil, nil
	}
	return t.Definitions.Read(t.files)
}

type reader struct {
	brokers []*takings
	room    int64
	texts   int // files, and the parts of files, that have been read
	seen    map[string]bool
	passed  []string
	hints   []string // on files in folders that hold a topology in a form which the lab cannot read
}

func (r *reader) titles() string {
	var titles []string
	for _, broker := range r.brokers {
		titles = append(titles, broker.Title)
	}
	return strings.Join(titles, " or ")
}

func (r *reader) takeInput(input io.Reader) error {
	if r.seen["-"] {
		return nil
	}
	r.seen["-"] = true
	file, err := r.read("standard input", input)
	if err != nil {
		return err
	}
	if len(bytes.TrimSpace(file.Text)) == 0 {
		return errors.New("standard input is empty; did the command before the | fail?")
	}
	return r.sort(file)
}

func (r *reader) take(name string, skipped fs.FileInfo) error {
	info, err := os.Stat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s: there is no such file or folder", name)
	case err != nil:
		return err
	case !info.IsDir():
		return r.file(name, true)
	}
	var mistakes error
	err = fs.WalkDir(os.DirFS(name), ".", func(inner string, entry fs.DirEntry, err error) error {
		path, hidden := filepath.Join(name, inner), inner != "." && strings.HasPrefix(filepath.Base(inner), ".")
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", name, err)
		case entry.IsDir():
			if info, _ := entry.Info(); hidden || inner != "." && os.SameFile(info, skipped) {
				return fs.SkipDir
			}
		case !hidden && slices.Contains([]string{".json", ".yaml", ".yml", ".tf"}, extension(path)):
			err := r.file(path, false)
			if errors.Is(err, errTooMuch) {
				return err
			}
			mistakes = errors.Join(mistakes, r.excuse(path, err))
		}
		return nil
	})
	return errors.Join(mistakes, err)
}

func extension(path string) string { return strings.ToLower(filepath.Ext(path)) }

// excuse returns the error of a file in a folder, unless that only says that the file is of no use.
func (r *reader) excuse(path string, err error) error {
	if other, is := errors.AsType[otherForm](err); is {
		if !slices.ContainsFunc(r.hints, func(hint string) bool { return strings.HasSuffix(hint, other.advice) }) {
			r.hints = append(r.hints, other.Error())
		}
		return nil
	}
	if _, is := errors.AsType[noTopology](err); !is {
		return err
	}
	if extension(path) == ".json" {
		r.passed = append(r.passed, path+" defines no topology, and is passed over.")
	}
	return nil
}

// noTopology is the error for a file that is meant for no broker.
type noTopology string

func (n noTopology) Error() string { return string(n) }

var errTooMuch = fmt.Errorf("the files are past the limit of %d, or of %d MiB in all", maxFiles, maxBytes>>20)

func (r *reader) file(path string, named bool) error {
	absolute, err := filepath.Abs(path)
	if err != nil || r.seen[absolute] {
		return err
	}
	r.seen[absolute] = true
	opened, err := os.Open(path)
	if err != nil {
		return err
	}
	file, err := r.read(path, opened)
	if err = errors.Join(err, opened.Close()); err != nil {
		return err
	}
	if !named && extension(path) != ".json" && !r.mayMatter(file.Text) {
		r.room += int64(len(file.Text)) // a repository has much YAML, and that counts for nothing
		return nil
	}
	return r.sort(file)
}

func (r *reader) read(path string, from io.Reader) (file topology.File, err error) {
	file.Path = path
	if file.Text, err = io.ReadAll(transform.NewReader(io.LimitReader(from, r.room+1), unicode.BOMOverride(transform.Nop))); err != nil {
		return file, fmt.Errorf("%s: %w", path, err)
	}
	if r.room -= int64(len(file.Text)); r.room < 0 {
		return file, fmt.Errorf("%s: %w", path, errTooMuch)
	}
	return file, nil
}
