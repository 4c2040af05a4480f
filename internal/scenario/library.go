package scenario

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/suggest"
	"github.com/brokerlab/brokerlab/internal/yamlfile"
	"github.com/brokerlab/brokerlab/scenarios"
)

type family struct{ folder, title string }

// families are the catalogue's folders, in the order that reports show them.
var families = []family{
	{"sharing", "Sharing work"},
	{"pubsub", "Publish, subscribe, request"},
	{"workers", "Workers that fail"},
	{"dead-letters", "Dead letters and expiry"},
	{"queue-types", "Queue types"},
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

func inOrder(a, b *Scenario) int {
	return cmp.Or(rank(a.Family)-rank(b.Family), strings.Compare(a.ID, b.ID))
}

// Library is the catalogue together with the brokers that scenarios are checked against.
type Library struct {
	roster    roster
	catalogue []*Scenario
}

// NewLibrary reads the embedded catalogue. It leaves out scenarios that none of the brokers can run.
func NewLibrary(brokers []drivers.Broker) (*Library, error) {
	return newLibrary(scenarios.Files, brokers)
}

func newLibrary(files fs.FS, brokers roster) (*Library, error) {
	paths, err := fs.Glob(files, "*/*.yaml")
	if err != nil {
		return nil, err
	}
	parsers := make([]*parser, len(paths))
	var group errgroup.Group
	for i, name := range paths {
		group.Go(func() error {
			data, err := fs.ReadFile(files, name)
			p := newParser(brokers)
			p.catalogue, parsers[i] = true, p
			p.read(yamlfile.Parse(path.Join("scenarios", name), data))
			p.scenario.Family = path.Dir(name)
			p.scenario.FamilyTitle = append(families, family{title: path.Dir(name)})[rank(path.Dir(name))].title
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	checkFixes(parsers)
	all, err := gather(parsers)
	all = slices.DeleteFunc(all, func(s *Scenario) bool { return len(s.Targets) == 0 })
	return &Library{brokers, all}, err
}

func checkFixes(parsers []*parser) {
	var ids []string
	for _, p := range parsers {
		ids = append(ids, p.scenario.ID)
	}
	for _, p := range parsers {
		if fixes := p.scenario.Fixes; fixes != "" && !slices.Contains(ids, fixes) {
			p.file.Root.Get("fixes").Errorf("no scenario %q in the catalogue%s", fixes, suggest.Hint(fixes, ids))
		}
	}
}

// gather returns the scenarios of several files in order, or the mistakes in all of them.
func gather(parsers []*parser) ([]*Scenario, error) {
	var all []*Scenario
	var mistakes []error
	paths := map[string]string{}
	for _, p := range parsers {
		if id := p.scenario.ID; paths[id] != "" {
			p.file.Root.Get("id").Errorf("the id %q is also that of %s; give each scenario its own", id, paths[id])
		} else if id != "" {
			paths[id] = p.file.Path
		}
		all, mistakes = append(all, p.scenario), append(mistakes, p.file.Err())
	}
	if err := errors.Join(mistakes...); err != nil {
		return nil, err
	}
	slices.SortFunc(all, inOrder)
	return all, nil
}

// Catalogue returns every embedded scenario, in order.
func (l *Library) Catalogue() []*Scenario { return slices.Clone(l.catalogue) }

// Tags lists the tags of some scenarios, in alphabetical order.
func Tags(all []*Scenario) []string {
	var tags []string
	for _, s := range all {
		tags = including(tags, s.Tags...)
	}
	slices.Sort(tags)
	return tags
}

// TargetNames lists all that can name targets: the targets, then the brokers.
func TargetNames(brokers []drivers.Broker) []string { return roster(brokers).names() }
