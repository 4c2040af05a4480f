package scenario

import (
	"reflect"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/topology"
	"github.com/brokerlab/brokerlab/internal/base/yamlfile"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/language/expression"
	"github.com/brokerlab/brokerlab/internal/language/roster"
)

// parser reads one file. Mistakes go to the file's nodes.
type parser struct {
	file       *yamlfile.File
	brokers    roster.Roster
	catalogue  bool // names of targets that the program lacks are passed over
	scenario   *Scenario
	parameters map[string]facts.Value // of its row

	current    []string          // the targets of the step or entry being read
	mentioned  []string          // the targets that the file names, by their own names or their brokers'
	considered []string          // those that targets, only or expect stand for, by traits too
	onlyLine   int               // of the first only
	names      map[string]*names // by target
	anywhere   *names            // of all targets together
	findings   []finding
	afterward  []func() // checks that need every step

	expressions map[*node]bool
	loads       int           // how many steps have loaded a topology
	topologies  topologyCache // may be nil; see [Source.Pinned]
	probes      []topology.Probe
}

// Parse reads a file with one scenario against the brokers. The error lists every mistake.
func Parse(path string, data []byte, brokers []drivers.Broker) (*Scenario, error) {
	rows, err := ParseRows(path, data, brokers)
	switch {
	case err != nil:
		return nil, err
	case len(rows) > 1:
		return nil, yamlfile.Mistakef("%s has a matrix of %d rows, where one scenario is wanted", path, len(rows))
	}
	return rows[0], nil
}

// ParseRows is [Parse] for a file that may have a matrix.
func ParseRows(path string, data []byte, brokers []drivers.Broker) ([]*Scenario, error) {
	return Gather(Source{Path: path, Text: data}.Read(brokers, nil))
}

func newParser(brokers roster.Roster) *parser {
	p := &parser{
		brokers:     brokers,
		scenario:    &Scenario{brokers: brokers, Targets: brokers.Targets(), Timeout: defaultTimeout, Topology: drivers.Topology{Clusters: []int{1}}},
		names:       map[string]*names{},
		anywhere:    newNames(""),
		expressions: map[*node]bool{},
	}
	p.current = p.scenario.Targets
	for _, target := range p.current {
		p.names[target] = newNames(target)
	}
	return p
}

func (p *parser) read(file *yamlfile.File) {
	p.file = file
	if !file.Root.Format(format) {
		return
	}
	s := p.scenario
	title := file.Root.Get("title").Value()
	if s.Parameters != nil {
		s.Sweep = s.Parameters.sweepOf(file.Root)
		s.Parameters.fillIn(file.Root)
	}
	p.topOptions().read(file.Root)
	if s.Fixes != "" && s.Fixes == s.ID {
		file.Root.Get("fixes").Errorf("a scenario cannot fix itself; name the one whose trap this one avoids")
	}
	if file.Root.Get("measure") == nil && len(p.anywhere.figures) == 0 {
		refuse(file.Root, "rounds", "rounds has no effect without figures; add measure")
	}
	p.skipUnconsidered()
	p.reportFindings()
	if s.Title == "" {
		s.Title = s.ID
	}
	if s.FileID = s.ID; s.ID != "" && s.Parameters != nil {
		s.Sweep.ID = s.ID
		if s.ID = s.Parameters.idOf(s.ID); reflect.DeepEqual(title, file.Root.Get("title").Value()) {
			s.Title += " (" + s.Parameters.String() + ")"
		}
	}
	s.Timed = s.Rounds > 0 || slices.Contains(s.Tags, "cost")
	s.Text, s.FactNames = file.Text, p.anywhere.facts
	p.fingerprint()
}

func (p *parser) topOptions() options {
	s := p.scenario
	return options{
		{name: "format", doc: "The version of the scenario language.", schema: schema{"const": format}, read: func(*node) {}},
		required(opt("id", identifier, &s.ID, "Names the scenario in commands, reports and baselines.")),
		{name: "matrix", doc: "Lists of values by name. Each combination is a row, in which $name stands for its value.", schema: matrixSchema, read: func(*node) {}},
		opt("title", prose, &s.Title, "A heading for reports. The default is the id."),
		opt("question", prose, &s.Question, "What the scenario asks, in plain words."),
		opt("tags", listOf(identifier), &s.Tags, "Words to select it by."),
		opt("fixes", identifier, &s.Fixes, "The id of the scenario whose trap this one avoids."),
		opt("sources", listOf(prose), &s.Sources, "Public reports or documents that it rests on."),
		opt("targets", then(p.targetList(), p.runsOn), &s.Targets, "Where it runs: targets, brokers or traits. The default is every target."),
		opt("timeout", duration(time.Millisecond, maxTime), &s.Timeout, "When a cell becomes inconclusive. The default is 60s."),
		opt("nodes", then(whole(1, maxNodes), oneCluster), &s.Topology, "How many nodes form one cluster. The default is 1."),
		opt("topology", p.topology(), &s.Topology, "Several clusters, leaf nodes, or nodes that join later."),
		opt("versions", byBroker(p, text.schema, func(_ drivers.Broker, n *node) string { return version.read(n) }),
			&s.Versions, "By broker, the version that cells begin on, whatever the flags say."),
		opt("settings", byBroker(p, typed("object"), serverSettings), &s.Settings, "By broker, server configuration in its own names."),
		opt("rounds", whole(1, maxRounds), &s.Rounds, "How often figures are measured, after a warm-up."),
		opt("guarantees", p.guarantees(), &s.Guarantees, "By target, the guarantee in force while figures are measured."),
		required(opt("steps", p.steps(), &s.Steps, "What happens, in order.")),
		required(opt("observe", p.named(expression.AtEnd, takesFacts), &s.Observe, "Facts, taken after the last step.")),
		opt("measure", p.named(expression.AtEnd, takesFigures), &s.Measure, "Figures: shown, and never compared."),
		opt("figures", p.figures(), &s.Figures, "How reports name, order and show the figures."),
		opt("expect", listOf(p.expectation()), &s.Expect, "What each target is known to do. Every entry that matches applies."),
		opt("answer", p.generalAnswer(), &s.Answer, "One line for each cell, with {name} for a fact or a figure."),
		opt("harm_if", p.triedCondition(allFacts), &s.HarmIf, "A condition over the facts that says that a cell fell into the trap."),
		opt("beliefs", listOf(p.belief()), &s.Beliefs, "Claims to put to the test. A false one fails nothing."),
	}
}

func serverSettings(broker drivers.Broker, n *node) drivers.Native {
	settings := settingsOf(n)
	if broker.Recipe.Check == nil {
		n.Key.Errorf("%s takes no settings; remove them", broker.Name)
	} else if err := broker.Recipe.Check(settings); err != nil {
		n.Errorf("%v", err)
	}
	return settings
}

func (p *parser) guarantees() kind[map[string]string] {
	return kind[map[string]string]{mapOf(ref("target"), prose.schema), func(n *node) map[string]string {
		all := map[string]string{}
		p.byTarget(n, p.scenario.Targets, func(target string, words *node) { all[target] = words.Prose() })
		return all
	}}
}
