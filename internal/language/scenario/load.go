package scenario

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/drivers/topology"
	"github.com/brokerlab/brokerlab/internal/base/yamlfile"
	"github.com/brokerlab/brokerlab/internal/language/teamfiles"
)

// Load sets up a team's topology.
type Load struct {
	topology.Load
	Broker string // whose files they are
	File   string // the first, as the step names it
	Claims []teamfiles.Claim
}

// Probe tries every queue that was loaded.
type Probe struct{ What topology.Probe }

func (Load) operation()  {}
func (Probe) operation() {}

func (p *parser) load(*Step) form {
	var l Load
	var files []string
	var namespace *string
	return form{
		options: options{
			labs(short(opt("file", filled(listOf(text)), &files, "A definitions file, a folder of them or a list, from the scenario's folder."))),
			labs(opt("vhost", pointer(text), &namespace, "Which of several vhosts becomes the cell's.")),
			labs(opt("claims", then(text, p.readClaims), &l.Claims, "A file in which inspect says what its edits of the topology should mend.")),
			opt("queue_type", word, &l.QueueType, "Converts each classic queue to this type."),
		},
		finish: func(n *node) Operation {
			if n == nil || n.Failed() || n.IsMap() && !sound(n) || len(files) == 0 {
				return l
			}
			source, found := p.readLayout(n, files, namespace)
			if !found {
				p.each(func(on *names) { on.hasAPI = true }) // so that no name of its is called wrong too
				return l
			}
			l.Layout, l.Broker, l.File = source.Layout, source.Broker.Name, files[0]
			if types := slices.Sorted(maps.Values(source.Broker.Definitions.Conversions)); l.QueueType != "" && !slices.Contains(types, l.QueueType) {
				n.Get("queue_type").Errorf("the queues of %s cannot be made %.60q%s", source.Broker.Title, l.QueueType, yamlfile.Choices(l.QueueType, types))
			}
			p.loads++
			p.each(func(on *names) {
				on.queues, on.declared = slices.Concat(on.queues, l.Queues), slices.Concat(on.declared, l.Queues)
			})
			return l
		},
	}
}

// path is where a file is that the scenario names.
func (p *parser) path(file string) string {
	if filepath.IsAbs(file) {
		return file
	}
	return filepath.Join(filepath.Dir(p.file.Path), file)
}

func (p *parser) readClaims(n *node, file string) []teamfiles.Claim {
	claims, err := teamfiles.ReadClaims(p.path(file))
	if err != nil {
		n.Errorf("%s", yamlfile.Printable(err.Error()))
	}
	return claims
}

func (p *parser) readLayout(n *node, files []string, namespace *string) (_ teamfiles.Source, found bool) {
	paths := make([]string, len(files))
	for i, file := range files {
		paths[i] = p.path(file)
	}
	sources, err := p.topologies.read(p.brokers, paths)
	var namespaces []string
	for _, source := range sources {
		if namespaces = append(namespaces, source.Namespace); namespace != nil && source.Namespace == *namespace {
			return source, true
		}
	}
	switch {
	case err != nil:
		n.Errorf("%s", strings.ReplaceAll(err.Error(), "\n", "; "))
	case sources[0].Broker.Name != sources[len(sources)-1].Broker.Name:
		n.Errorf("these files are for both %s and %s; load each broker's in a step of its own", sources[0].Broker.Title, sources[len(sources)-1].Broker.Title)
	case namespace != nil:
		n.Get("vhost").Errorf("the file defines nothing in the vhost %.60q%s", *namespace, yamlfile.Choices(*namespace, slices.DeleteFunc(namespaces, func(name string) bool { return name == "" })))
	case len(sources) > 1:
		n.Errorf("the file has %d vhosts; add vhost%s", len(sources), yamlfile.Choices("", namespaces))
	default:
		return sources[0], true
	}
	return teamfiles.Source{}, false
}

func (p *parser) probe(*Step) form {
	var probe Probe
	what := oneOf(topology.ProbePaths, topology.ProbeExpiry, topology.ProbeRestart, topology.ProbeRestarted)
	return form{
		options: options{labs(short(opt("what", what, &probe.What, "What it tries on every queue.")))},
		finish: func(n *node) Operation {
			wanted := []topology.Probe(nil)
			if probe.What == topology.ProbeRestarted {
				wanted = []topology.Probe{topology.ProbeRestart}
			}
			switch {
			case p.loads != 1 && !p.anywhere.hasAPI:
				n.Errorf("probe tries what a load step has set up, so exactly one must come before it")
			case !slices.Equal(p.probes, wanted):
				n.Errorf("load scales its queues for one probe; a scenario has paths, or expiry, or restart and later restarted")
			}
			p.probes = append(p.probes, probe.What)
			p.afterward = append(p.afterward, func() {
				if p.anywhere.messages+p.anywhere.attached > 0 {
					n.Errorf("probe reads and fills every queue itself, so its scenario can have no consumer and no publish")
				}
			})
			return probe
		},
	}
}

// ownQueue complains of a queue that no queue step has declared.
func (p *parser) ownQueue(on *names, name string) string {
	complaint := p.missing(on, "queue", name, declaredQueues)
	if _, own := on.settings[name]; complaint == "" && !own {
		return "the queue " + name + " comes from a load step, and only one of a queue step will do here; change it with api"
	}
	return complaint
}
