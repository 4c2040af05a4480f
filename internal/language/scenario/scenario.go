// Package scenario reads and checks scenario files.
package scenario

import (
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/language/expression"
	"github.com/brokerlab/brokerlab/internal/language/fingerprint"
	"github.com/brokerlab/brokerlab/internal/language/judging"
	"github.com/brokerlab/brokerlab/internal/language/roster"
)

// Scenario is a checked scenario file, with every default filled in.
type Scenario struct {
	ID, Title, Question string
	Tags                []string
	Targets             []string
	Skips               map[string]string // by those of them that cannot be asked the whole question: why
	Fixes               string
	Sources             []string

	FileID     string     // the id that its file gives. A row of a matrix has a longer ID
	Parameters Parameters // of such a row
	Sweep      *Sweep     // of such a row

	Family      string           // its folder in the catalogue; empty for a user's file
	FamilyTitle string           // that folder's heading in reports
	Path        string           // as the user named it; empty in the catalogue
	Text        string           // the file, as UTF-8 with LF line ends
	Hash        string           // of all that decides its facts: not comments, layout, prose or expectations
	Written     fingerprint.File // that, as the file has it

	Timeout    time.Duration
	Topology   drivers.Topology
	Versions   map[string]string         // by broker: the version that its cells begin on, whatever the flags say
	Settings   map[string]drivers.Native // by broker: server configuration, in the broker's own names
	Timed      bool                      // speed is measured: it has rounds, or the tag cost
	Guarantees map[string]string         // by target: the guarantee in force, in words

	Steps   []Step
	Observe []Named
	Measure []Named
	judging.Rules

	brokers roster.Roster
}

// Named is an expression that gives a fact or a figure. It can read those before it.
type Named struct {
	Name string
	Expr *expression.Expr
}

// StepsFor returns the steps that run on a target, with that target's native settings in their options.
// A target that is skipped has none.
func (s *Scenario) StepsFor(target string) []Step {
	if s.Skips[target] != "" {
		return nil
	}
	var steps []Step
	for _, step := range s.Steps {
		if step.Only != nil && !slices.Contains(step.Only, target) {
			continue
		}
		if do, ok := step.Do.(tailored); ok {
			step.Do = do.on(target, step.Native[target])
		}
		steps = append(steps, step)
	}
	return steps
}
