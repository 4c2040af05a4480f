package scenario

import (
	"regexp"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/internal/language/fingerprint"
)

// HashesFor lists the hashes of a cell, as package [fingerprint] describes them.
func (s *Scenario) HashesFor(target string) []string {
	return including(s.Written.Hashes(s.brokers, target), s.Hash)
}

// HistoryHashesFor is [Scenario.HashesFor] of all that decides a history.
func (s *Scenario) HistoryHashesFor(target string) []string {
	return s.Written.Unobserved().Hashes(s.brokers, target)
}

// fingerprint completes what the steps have noted for the hashes.
func (p *parser) fingerprint() {
	s := p.scenario
	s.Written.Targets, s.Written.Keys = fingerprint.Names(p.file.Root.Get("targets").Value()), map[string]any{}
	for _, key := range []string{"observe", "nodes", "topology", "versions", "settings"} {
		if value := p.file.Root.Get(key); value != nil {
			s.Written.Keys[key] = p.normal(value)
		}
	}
	if p.parameters != nil {
		s.Written.Keys["parameters"] = p.parameters
	}
	s.Hash = s.Written.Hash()
}

// normalStep spells a step the same way, whether it has its short form and wherever as and only stand.
func (p *parser) normalStep(step Step, short string, item, body *node) fingerprint.Step {
	all := map[string]any{}
	if body.IsMap() {
		all = p.normalMap(body)
	} else if short != "" {
		all[short] = p.normal(body)
	}
	if item.IsMap() {
		for _, value := range item.Entries() {
			if slices.Contains(everyStep, value.Name()) {
				all[value.Name()] = p.normal(value)
			}
		}
	}
	normal := fingerprint.Step{Word: step.Word, Options: all}
	if load, ok := step.Do.(Load); ok {
		normal.Loaded = new(string(load.Text))
	}
	return normal
}

var lineBreak = regexp.MustCompile(`\s*\n\s*`)

// normal is a node's value, less the way that its expressions are wrapped.
func (p *parser) normal(n *node) any {
	switch {
	case p.expressions[n]:
		return lineBreak.ReplaceAllString(strings.TrimSpace(n.Text()), " ")
	case n.IsMap():
		return p.normalMap(n)
	case n.IsList():
		list := []any{}
		for _, item := range n.List() {
			list = append(list, p.normal(item))
		}
		return list
	}
	return n.Value()
}

func (p *parser) normalMap(n *node) map[string]any {
	all := map[string]any{}
	for _, value := range n.Entries() {
		all[value.Name()] = p.normal(value)
	}
	return all
}
