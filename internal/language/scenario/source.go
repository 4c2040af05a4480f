package scenario

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/base/yamlfile"
	"github.com/brokerlab/brokerlab/internal/language/roster"
	"github.com/brokerlab/brokerlab/internal/language/teamfiles"
)

// Source is a scenario file to read.
type Source struct {
	Path string
	Text []byte
	// Catalogue marks a file that serves every program, so that the name of a target which this one lacks is no mistake.
	Catalogue bool

	topologies topologyCache // may be nil; see [Source.Pinned]
}

// Draft is a file's scenario, or one row of its matrix, with any mistakes that it has.
type Draft struct {
	*Scenario
	File *yamlfile.File // a caller's own checks record their mistakes here
}

// Read reads the file once for each row. It stops at the first row with a mistake, as the rest would repeat it.
func (s Source) Read(brokers roster.Roster, set Overrides) (drafts []Draft) {
	file := yamlfile.Parse(s.Path, s.Text)
	rows := rowsOf(file, set)
	if len(rows) == 0 {
		return []Draft{{&Scenario{}, file}}
	}
	ids := map[string]bool{}
	for i, row := range rows {
		if i > 0 {
			file = yamlfile.Parse(s.Path, s.Text)
		}
		p := newParser(brokers)
		p.catalogue, p.topologies = s.Catalogue, s.topologies
		if !s.Catalogue {
			p.scenario.Path = s.Path
		}
		p.scenario.Parameters, p.parameters = row, row.Values()
		p.read(file)
		id := p.scenario.ID
		if row != nil && file.Err() == nil && (ids[id] || !IsID(id)) {
			file.Root.Get("matrix").Errorf("a row would have the id %q, which is taken or longer than 100 characters; change its values", id)
		}
		drafts, ids[id] = append(drafts, Draft{p.scenario, file}), true
		if file.Err() != nil {
			return drafts[i:]
		}
	}
	return drafts
}

// Gather returns the scenarios of some drafts, or the mistakes in all of them.
func Gather(drafts []Draft) ([]*Scenario, error) {
	var all []*Scenario
	var mistakes []error
	paths := map[string]string{}
	for _, d := range drafts {
		if paths[d.ID] != "" {
			d.File.Root.Get("id").Errorf("the id %q is also that of %s; give each scenario its own", d.ID, paths[d.ID])
		} else if d.ID != "" {
			paths[d.ID] = d.File.Path
		}
		all, mistakes = append(all, d.Scenario), append(mistakes, d.err())
	}
	if err := errors.Join(mistakes...); err != nil {
		return nil, err
	}
	return all, nil
}

func (d Draft) err() error {
	err := d.File.Err()
	if err != nil && d.Parameters != nil {
		return fmt.Errorf("%w\n%s: that is in the row with %s", err, yamlfile.Printable(d.File.Path), d.Parameters)
	}
	return err
}

// Pinned reads the files that the scenario loads, whatever mistakes it or they have, and keeps them as they are now.
func (s Source) Pinned(brokers roster.Roster, set Overrides) Source {
	s.topologies = topologyCache{}
	s.Read(brokers, set)
	return s
}

// Loads lists the files and folders that a pinned source loads, or would if they were there.
func (s Source) Loads() (paths []string) {
	for _, read := range s.topologies {
		paths = append(paths, read.paths...)
	}
	return paths
}

// Outdated reports whether the files that a pinned source loads now define something else, or have other mistakes.
func (s Source) Outdated(brokers roster.Roster) bool {
	sameSource := func(a, b teamfiles.Source) bool { return a.Namespace == b.Namespace && bytes.Equal(a.Text, b.Text) }
	for _, was := range s.topologies {
		sources, err := topologyCache(nil).read(brokers, was.paths)
		if fmt.Sprint(err) != fmt.Sprint(was.err) || !slices.EqualFunc(sources, was.sources, sameSource) {
			return true
		}
	}
	return false
}

// topologyCache keeps what the files of each load step held when they were first read, by their paths.
type topologyCache map[string]topologyRead

type topologyRead struct {
	paths   []string
	sources []teamfiles.Source
	err     error
}

// read keeps nothing in a nil cache.
func (c topologyCache) read(brokers []drivers.Broker, paths []string) ([]teamfiles.Source, error) {
	key := strings.Join(paths, "\x00")
	got, known := c[key]
	if !known {
		got.paths = paths
		got.sources, _, got.err = teamfiles.Read(brokers, paths, "")
	}
	if c != nil {
		c[key] = got
	}
	return got.sources, got.err
}
