// Package scenario reads and checks scenario files, and judges what a cell observed.
package scenario

import (
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/facts"
)

// Scenario is a checked scenario file, with every default filled in.
type Scenario struct {
	ID, Title, Question string
	Tags                []string
	Targets             []string
	Fixes               string
	Sources             []string

	Family string // its folder in the catalogue; empty for a user's file
	Path   string // as the user named it; empty in the catalogue
	Text   string // the file, as UTF-8 with LF line ends
	Hash   string // of all that decides its facts: not comments, layout, prose or expectations

	Timeout    time.Duration
	Topology   drivers.Topology
	Versions   map[string]string         // by broker: the version that its cells begin on, whatever the flags say
	Settings   map[string]drivers.Native // by broker: server configuration, in the broker's own names
	Rounds     int                       // how often a cost scenario is measured after a warm-up; else 0
	Guarantees map[string]string         // by target: the guarantee in force, in words

	Steps   []Step
	Observe []Named
	Measure []Named
}

// Named is an expression that gives a fact or a figure. It can read those before it.
type Named struct {
	Name string
	Expr *facts.Expr
}

// StepsFor returns the steps that run on a target, with that target's native settings in their options.
func (s *Scenario) StepsFor(target string) []Step { return nil }

// Library is the catalogue together with the brokers that scenarios are checked against.
type Library struct{}

// NewLibrary reads the embedded catalogue.
func NewLibrary(brokers []drivers.Broker) (*Library, error) { return &Library{}, nil }

// Selection is what the user asked for.
type Selection struct {
	Names   []string // ids, files and folders; none is the catalogue
	Tags    []string
	Targets []string
	All     bool // with no names or tags, take the tags fault, cluster and cost too
}

// Select returns the scenarios in a stable order. The error lists every mistake in every file, and a
// name or filter that matches nothing.
func (l *Library) Select(selection Selection) ([]*Scenario, error) { return nil, nil }

// Parse reads one scenario file against the brokers. The error lists every mistake.
func Parse(path string, data []byte, brokers []drivers.Broker) (*Scenario, error) { return nil, nil }
