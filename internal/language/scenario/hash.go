package scenario

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

// hash covers what the file says, never the Go values made from it, so that an option added in a later
// release leaves the hashes in old baselines as they are.
// It covers the steps, the brokers that they run on, and the keys in also.
func (p *parser) hash(also ...string) string {
	deciding := map[string]any{"steps": p.normalSteps}
	for _, key := range append(also, "nodes", "topology", "versions", "settings") {
		if value := p.file.Root.Get(key); value != nil {
			deciding[key] = p.normal(value)
		}
	}
	if p.parameters != nil {
		deciding["parameters"] = p.parameters
	}
	if p.loaded != nil {
		return digest(deciding) + loadedMark + digest(p.loaded)
	}
	return digest(deciding)
}

// loadedMark parts a hash into that of the scenario and that of the files that it loads.
const loadedMark = "+"

// SameQuestion reports whether two hashes differ in the files that are loaded at most. The facts then answer the
// same question of two topologies, and can be compared.
func SameQuestion(a, b string) bool {
	a, _, _ = strings.Cut(a, loadedMark)
	b, _, _ = strings.Cut(b, loadedMark)
	return a == b
}

func digest[T any](value T) string {
	data, _ := json.Marshal(value) // JSON values always encode, with their keys in order
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:8])
}

// normalStep spells a step the same way, whether it has its short form and wherever as and only stand.
func (p *parser) normalStep(word, short string, item, body *node) any {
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
	return map[string]any{word: all}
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
