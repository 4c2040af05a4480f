// Package catalogue finds scenarios, in the program's own catalogue and in a user's files, and picks those that a call
// asks for, with their targets.
package catalogue

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/base/suggest"
	"github.com/brokerlab/brokerlab/internal/language/roster"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
	"github.com/brokerlab/brokerlab/scenarios"
)

type family struct{ folder, title string }

// families are the catalogue's folders, in the order that reports show them.
var families = []family{
	{"sharing", "Sharing work"},
	{"pubsub", "Publish, subscribe, request"},
	{"workers", "Workers that fail"},
	{"jobs", "Long jobs, retries and acks"},
	{"dead-letters", "Dead letters and expiry"},
	{"queue-types", "Queue types"},
	{"publishing", "Transactions, limits and permissions"},
	{"live-changes", "Changes to a live queue"},
	{"streams", "Streams"},
	{"sharding", "Sharding"},
	{"known-changes", "Known changes between versions"},
	{"faults", "Faults and clusters"},
	{"cost", "The price of a guarantee"},
}

// rank is a folder's place among the families. Any other comes last.
func rank(folder string) int {
	if i := slices.IndexFunc(families, func(f family) bool { return f.folder == folder }); i >= 0 {
		return i
	}
	return len(families)
}

func inOrder(a, b *scenario.Scenario) int {
	return cmp.Or(rank(a.Family)-rank(b.Family), strings.Compare(a.FileID, b.FileID))
}

// Library is the catalogue together with the brokers that scenarios are checked against. A file of the
// catalogue is named after its id, so that only those that are asked for need be read.
type Library struct {
	brokers roster.Roster
	files   fs.FS
	paths   map[string]string // by id
	ids     []string

	snapshots map[string]scenario.Source // see WithSnapshots
}

// Open opens the embedded catalogue.
func Open(brokers []drivers.Broker) (*Library, error) {
	return open(scenarios.Files, brokers)
}

func open(files fs.FS, brokers roster.Roster) (*Library, error) {
	l := &Library{brokers: brokers, files: files, paths: map[string]string{}}
	names, err := fs.Glob(files, "*/*.yaml")
	for _, name := range names {
		id := strings.TrimSuffix(path.Base(name), ".yaml")
		if other := l.paths[id]; other != "" {
			return nil, fmt.Errorf("the catalogue has both %s and %s; give each scenario its own id", other, name)
		}
		l.paths[id], l.ids = name, append(l.ids, id)
	}
	return l, err
}

// read parses some of the catalogue.
func (l *Library) read(ids []string, set scenario.Overrides) ([]*scenario.Scenario, error) {
	drafts := make([][]scenario.Draft, len(ids))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, id := range ids {
		group.Go(func() error {
			data, err := fs.ReadFile(l.files, l.paths[id])
			drafts[i] = l.parse(id, data, set)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return gather(slices.Concat(drafts...))
}

func (l *Library) parse(id string, data []byte, set scenario.Overrides) []scenario.Draft {
	rows := scenario.Source{Path: path.Join("scenarios", l.paths[id]), Text: data, Catalogue: true}.Read(l.brokers, set)
	for _, s := range rows {
		s.Family = path.Dir(l.paths[id])
		s.FamilyTitle = s.Family
		if i := rank(s.Family); i < len(families) {
			s.FamilyTitle = families[i].title
		}
		if s.FileID != id && s.File.Err() == nil {
			s.File.Root.Get("id").Errorf("in the catalogue, the id must be the file's name, %q", id)
		}
		if s.Fixes != "" && l.paths[s.Fixes] == "" {
			s.File.Root.Get("fixes").Errorf("no scenario %q in the catalogue%s", s.Fixes, suggest.Hint(s.Fixes, l.ids))
		}
	}
	return rows
}

// gather returns the scenarios of several files in order, or the mistakes in all of them.
func gather(drafts []scenario.Draft) ([]*scenario.Scenario, error) {
	all, err := scenario.Gather(drafts)
	slices.SortStableFunc(all, inOrder) // rows keep the order of their lists
	return all, err
}

// Tags lists the tags of some scenarios, in alphabetical order.
func Tags(all []*scenario.Scenario) []string {
	var tags []string
	for _, s := range all {
		tags = append(tags, s.Tags...)
	}
	slices.Sort(tags)
	return slices.Compact(tags)
}
