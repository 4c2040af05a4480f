// Package fingerprint tells whether a target is asked what it was asked before.
//
// A hash is always that of a whole scenario file. A cell has several: that of its own file, and those of other files
// that would ask its target just the same. Two cells ask the same if they have a hash in common. So a baseline
// that has only one hash for a scenario compares as a newer one does.
package fingerprint

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/internal/base/lists"
	"github.com/brokerlab/brokerlab/internal/language/roster"
)

// File is what decides a scenario's facts. It holds what the file says, and never the Go values made from that,
// so that an option added in a later release leaves the hashes in old baselines as they are.
type File struct {
	Targets []string       // as the file names them; nil is all. They are not hashed
	Keys    map[string]any // those beside steps
	Steps   []Step
}

// Step is a step in its long form.
type Step struct {
	Word    string
	Options map[string]any // with as, only, may_fail and native
	Loaded  *string        // what a load step sets up
}

// loadedMark parts a hash into that of the scenario and that of the files that it loads.
const loadedMark = "+"

// Hash covers the file as it is written.
func (f File) Hash() string {
	var steps []any
	var loaded []string
	for _, step := range f.Steps {
		steps = append(steps, map[string]any{step.Word: step.Options})
		if step.Loaded != nil {
			loaded = append(loaded, *step.Loaded)
		}
	}
	all := map[string]any{"steps": steps}
	maps.Copy(all, f.Keys)
	if loaded != nil {
		return digest(all) + loadedMark + digest(loaded)
	}
	return digest(all)
}

func digest[T any](value T) string {
	data, _ := json.Marshal(value) // JSON values always encode, with their keys in order
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:8])
}

// Unobserved leaves what decides a history.
func (f File) Unobserved() File {
	f.Keys = maps.Clone(f.Keys)
	delete(f.Keys, "observe")
	return f
}

// Hashes lists a cell's. The first changes only when what its target is asked does.
func (f File) Hashes(brokers roster.Roster, target string) []string {
	own := f.cutTo(brokers, target).Hash()
	hashes := lists.Including([]string{own}, f.Hash())
	for _, bare := range []bool{false, true} {
		former := f.former(bare)
		if hash := former.Hash(); !slices.Contains(hashes, hash) && former.cutTo(brokers, target).Hash() == own {
			hashes = append(hashes, hash)
		}
	}
	return hashes
}

// Same reports whether two cells, each given by its hashes, ask the same.
func Same(a, b []string) bool { return len(lists.Common(a, b)) > 0 }

// SameButForLoads is [Same] for cells that may load other files. Their facts answer one question about two
// topologies, and can be compared.
func SameButForLoads(a, b []string) bool { return Same(lessLoads(a), lessLoads(b)) }

func lessLoads(hashes []string) (less []string) {
	for _, hash := range hashes {
		hash, _, _ = strings.Cut(hash, loadedMark)
		less = append(less, hash)
	}
	return less
}

// cutTo is the file as it would be written for one target alone.
func (f File) cutTo(brokers roster.Roster, target string) File {
	broker := brokers.BrokerOf(target).Name
	cut := File{Keys: keysOf(f.Keys, []string{broker})}
	for _, step := range f.Steps {
		if only := step.only(); only != nil && !slices.Contains(meant(brokers, only), target) {
			continue
		}
		native, _ := step.Options["native"].(map[string]any)
		shared, _ := native[broker].(map[string]any)
		own, _ := native[target].(map[string]any)
		step.Options = maps.Clone(step.Options)
		delete(step.Options, "only")
		delete(step.Options, "native")
		if settings := roster.Overlay(shared, own); len(settings) > 0 {
			step.Options["native"] = map[string]any{target: settings}
		}
		cut.Steps = append(cut.Steps, step)
	}
	return cut
}

// former is the file as it would have been written for [roster.First] alone, and with no traits. Where that leaves
// one name in an only, the file may have had it in a list, or bare.
func (f File) former(bare bool) File {
	first := roster.First
	all := first.Targets()
	if f.Targets != nil {
		all = meant(first, f.Targets)
	}
	former := File{Keys: keysOf(f.Keys, first.Brokers())}
	for _, step := range f.Steps {
		step.Options = maps.Clone(step.Options)
		narrow(step.Options, "native", first.Names())
		only := step.only()
		switch names := formerNames(only); {
		case only == nil:
		case len(names) == 0:
			continue
		case len(lists.Without(all, meant(first, names))) == 0:
			delete(step.Options, "only")
		case slices.Equal(names, only):
		case bare && len(names) == 1:
			step.Options["only"] = names[0]
		default:
			step.Options["only"] = names
		}
		former.Steps = append(former.Steps, step)
	}
	return former
}

// formerNames spells traits out, and drops the names of later brokers.
func formerNames(names []string) (former []string) {
	for _, name := range names {
		if targets := roster.First.Meant(name); roster.First.IsKind(name) {
			former = lists.Including(former, roster.First.Shortest(targets)...)
		} else if len(targets) > 0 {
			former = append(former, name)
		}
	}
	return former
}

func (s Step) only() []string { return Names(s.Options["only"]) }

// Names reads the value of targets or only, which is one name or a list.
func Names(value any) (names []string) {
	switch value := value.(type) {
	case string:
		return []string{value}
	case []string:
		return value
	case []any:
		for _, item := range value {
			names = append(names, Names(item)...)
		}
	}
	return names
}

func meant(brokers roster.Roster, names []string) (targets []string) {
	for _, name := range names {
		targets = append(targets, brokers.Meant(name)...)
	}
	return targets
}

// keysOf drops the versions and settings of all but some brokers.
func keysOf(keys map[string]any, brokers []string) map[string]any {
	keys = maps.Clone(keys)
	narrow(keys, "versions", brokers)
	narrow(keys, "settings", brokers)
	return keys
}

// narrow keeps some names in the map under a key, and drops the key if none is left.
func narrow(in map[string]any, key string, names []string) {
	byName, _ := in[key].(map[string]any)
	byName = maps.Clone(byName)
	maps.DeleteFunc(byName, func(name string, _ any) bool { return !slices.Contains(names, name) })
	if len(byName) == 0 {
		delete(in, key)
	} else {
		in[key] = byName
	}
}
