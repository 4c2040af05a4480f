package scenario

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/base/lists"
	"github.com/brokerlab/brokerlab/internal/base/yamlfile"
)

// names is what the steps so far have brought about on one target. Targets differ because of only.
type names struct {
	target string

	queues     []string // all that expressions can name
	declared   []string
	consumers  []string            // bare and numbered, of fetches too
	members    map[string][]string // by each of those
	fetches    []string
	apps       []string        // those of the consumers that are programs
	programs   map[string]App  // by the bare name of each of those
	stalled    []string        // members that are silent, unless a heal has come since
	gone       map[string]bool // members that crashed or stopped
	labels     []string
	users      []string
	settings   map[string]drivers.Queue // of each declared queue, as the steps so far have left it
	background []string                 // labels of publishers that still run
	faults     []string                 // words of steps
	hasAPI     bool

	recorded []string // facts that steps take
	facts    []string // those, and the facts of observe
	figures  []string

	attached, messages, volume int64
}

func newNames(target string) *names {
	return &names{target: target, programs: map[string]App{}, members: map[string][]string{}, gone: map[string]bool{}, settings: map[string]drivers.Queue{}}
}

// finding is a mistake that holds on some targets, and maybe not on others.
type finding struct {
	node    *node
	offset  int
	text    string
	targets []string
	checked []string // the targets that were
	excused bool     // it counts only against a later broker's target that the catalogue never mentions
}

// each makes a change on every target that the current step or entry applies to.
func (p *parser) each(change func(*names)) {
	change(p.anywhere)
	for _, target := range p.current {
		change(p.names[target])
	}
}

// check asks each current target for a complaint, where "" is none, and records them against a node.
func (p *parser) check(n *node, complain func(*names) string) {
	if n == nil || n.Failed() {
		return
	}
	for _, target := range p.current {
		if text := complain(p.names[target]); text != "" {
			p.find(finding{node: n, text: text}, target)
		}
	}
}

// find notes a mistake on one target. The same mistake on several becomes one message.
func (p *parser) find(found finding, target string) {
	if last := len(p.findings) - 1; last >= 0 && p.findings[last].node == found.node && p.findings[last].text == found.text {
		p.findings[last].targets = append(p.findings[last].targets, target)
		return
	}
	found.targets, found.checked = []string{target}, p.current
	p.findings = append(p.findings, found)
}

// reportFindings turns findings into mistakes. The catalogue was written before another program's
// broker was, so a scenario that does not work out on such a target is just skipped there.
func (p *parser) reportFindings() {
	for _, found := range p.findings {
		for _, target := range found.targets {
			if p.catalogue && p.isLater(target) && !slices.Contains(p.mentioned, target) {
				p.skip(target, fmt.Sprintf("The scenario was not written for this target: at line %d, %s.", found.node.Line(), found.text))
			}
		}
	}
	skipped := slices.Collect(maps.Keys(p.scenario.Skips))
	for _, found := range p.findings {
		found.targets = lists.Without(found.targets, skipped)
		switch {
		case found.excused || len(found.targets) == 0:
		case len(found.targets) == len(lists.Without(found.checked, skipped)):
			found.node.ErrorAtf(found.offset, "%s", found.text)
		default:
			found.node.ErrorAtf(found.offset, "on %s: %s", strings.Join(found.targets, ", "), found.text)
		}
	}
}

// missing complains of a name that a target lacks. A list picks the names of that sort.
func (p *parser) missing(on *names, sort, name string, list func(*names) []string) string {
	switch {
	case slices.Contains(list(on), name):
		return ""
	case slices.Contains(list(p.anywhere), name):
		return fmt.Sprintf("%s %q comes from a step that has only, and does not run there; narrow the targets here too", sort, name)
	case len(list(on)) == 0:
		return fmt.Sprintf("no %s %.60q; none comes before this", sort, name)
	}
	return fmt.Sprintf("no %s %.60q%s", sort, name, yamlfile.Choices(name, list(on)))
}

// known reads the name of something that an earlier step made.
func (p *parser) known(sort string, list func(*names) []string) kind[string] {
	return then(word, func(n *node, name string) string {
		p.check(n, func(on *names) string { return p.missing(on, sort, name, list) })
		return name
	})
}

// taken complains of a name that already stands for another sort of thing, since an expression or a
// stop step could not tell which is meant.
func taken(name, sort string, list []string) string {
	if slices.Contains(list, name) {
		return fmt.Sprintf("%q is already the name of a %s; choose another", name, sort)
	}
	return ""
}

func declaredQueues(on *names) []string { return on.declared }
func allQueues(on *names) []string      { return on.queues }
func allLabels(on *names) []string      { return on.labels }
func allFacts(on *names) []string       { return on.facts }
func allValues(on *names) []string      { return slices.Concat(on.facts, on.figures) }
