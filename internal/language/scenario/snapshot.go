package scenario

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/language/teamfiles"
)

// Snapshot is a scenario file as it was at one time, with the files that it loads.
type Snapshot struct {
	text       []byte
	topologies topologyCache
}

// Snapshot reads the files that a scenario's text loads, whatever mistakes it or they have.
func (l *Library) Snapshot(path string, text []byte, settings []string) Snapshot {
	snapshot := Snapshot{text, topologyCache{}}
	set, _ := readOverrides(settings) // Select names the mistakes
	parseFile(path, snapshot, l.brokers, set)
	return snapshot
}

// Loads lists the files and folders that the scenario loads, or would if they were there.
func (s Snapshot) Loads() (paths []string) {
	for _, read := range s.topologies {
		paths = append(paths, read.paths...)
	}
	return paths
}

// Outdated reports whether the files that a snapshot loads now define something else, or have other mistakes.
func (l *Library) Outdated(s Snapshot) bool {
	sameSource := func(a, b teamfiles.Source) bool { return a.Namespace == b.Namespace && bytes.Equal(a.Text, b.Text) }
	for _, was := range s.topologies {
		sources, err := topologyCache(nil).read(l.brokers, was.paths)
		if fmt.Sprint(err) != fmt.Sprint(was.err) || !slices.EqualFunc(sources, was.sources, sameSource) {
			return true
		}
	}
	return false
}

// WithSnapshots returns a library that takes these, by path, in place of what the files hold now.
func (l *Library) WithSnapshots(snapshots map[string]Snapshot) *Library {
	with := *l
	with.snapshots = snapshots
	return &with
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
