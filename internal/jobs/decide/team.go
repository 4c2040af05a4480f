package decide

import (
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/brokerlab/brokerlab/internal/base/yamlfile"
)

// TeamRuling is the team's word on how some options stand to a need that no scenario tests.
type TeamRuling struct {
	For     string  `json:"for"` // a target or a broker, and perhaps a version after a space
	Outcome Outcome `json:"outcome"`
	Because string  `json:"because"`
}

func (r needsReader) readRulings(node *yamlfile.Node) []TeamRuling {
	var rulings []TeamRuling
	for _, entry := range node.Entries() {
		name, version, versioned := strings.Cut(entry.Name(), " ")
		if !slices.Contains(r.known.Targets, name) {
			entry.Key.Errorf("no target or broker %q%s", name, yamlfile.Choices(name, r.known.Targets))
		} else if _, err := semver.StrictNewVersion(version); versioned && err != nil {
			entry.Key.Errorf("%q is not a version; give all three numbers, as in \"%s 1.2.3\"", version, name)
		}
		entry.Keys("outcome", "because")
		rulings = append(rulings, TeamRuling{For: entry.Name(), Outcome: readOutcome(entry.Need("outcome")), Because: entry.Need("because").Prose()})
	}
	if len(rulings) == 0 {
		node.Errorf("rulings is empty; give one for each target or broker")
	}
	return rulings
}

// teamsWord takes the ruling that names the option most closely.
func (n Need) teamsWord(o Option) Evidence {
	for _, name := range []string{o.Target + " " + o.Version, o.Target, o.target.Broker + " " + o.Version, o.target.Broker} {
		if i := slices.IndexFunc(n.Rulings, func(r TeamRuling) bool { return r.For == name }); i >= 0 {
			ruling := n.Rulings[i]
			return Evidence{Outcome: ruling.Outcome, Why: ruling.Because, Answer: ruling.Because, TeamsWord: true}
		}
	}
	const silent = "the team has given no ruling on this option"
	return Evidence{Outcome: Unknown, Why: silent, Answer: capitalised(silent)}
}
