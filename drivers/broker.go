// Package drivers is the contract between brokerlab and a message broker.
//
// A [Broker] brings its targets, a [Recipe] that starts its servers and a [Driver] that talks to them.
// A driver acts and reports. It knows no scenario and no expectation, passes numbers through unchanged,
// and turns off client conveniences that would hide what the broker does.
//
// [Broker.Words] states what a driver can do. [Session] and its like serve the words that every broker has, and their
// [Extras] serve the rest. The packages worker and topology hold what only drill and inspect need.
package drivers

import (
	"context"
	"slices"

	"github.com/brokerlab/brokerlab/drivers/topology"
)

// Broker is one product, such as NATS, with all that the lab needs to run it.
type Broker struct {
	Name           string // lower case; names the version flag, and the broker's key in scenario files
	Title          string // as its makers write it
	DefaultVersion string
	NewestTried    string // the newest version that the driver has been run on; a cell on a later one says so
	Targets        []Target
	Clients        []string // module paths of the client libraries; reports give their versions
	Recipe         Recipe
	Driver         Driver

	// OnRequest leaves the broker out of a run that does not ask for it, as befits one that is slow to fetch or start.
	OnRequest bool

	// Words is the one statement of what the driver can do. It must either serve each word or turn it down in
	// [Driver.Supports]. The lab skips a cell that uses any other word, so that no option is dropped in silence.
	Words []Word

	// CheckNative vets the native settings of one step ("queue", "consumer", "fetch", "publish" or
	// "request") without a server. It checks the shape only: values are for the broker to refuse.
	// If it is nil, the broker takes none.
	CheckNative func(target, step string, native Native) error

	// CheckCall vets an api step without a server. It refuses a call that is written for another
	// broker, or that would reach outside the cell's namespace. It goes with the word "api".
	CheckCall func(call Call) error

	// Definitions reads a team's own topology, for load steps and inspect. It goes with the word "load".
	Definitions *topology.Definitions

	// Promise gives the promise for a target, under those settings of the server that differ from the broker's
	// default. If it is nil, explore takes it that nothing confirmed may be lost.
	Promise func(target string, settings Native) Promise
}

// Knows reports whether the driver lists a word.
func (b Broker) Knows(word Word) bool { return slices.Contains(b.Words, word) }

// Word names a part of the scenario language that a driver has to act on. A step is its own word ("purge"), an option
// follows its step ("queue.backoff"), and an action follows "on_message". The options of fetch go by "consumer", those
// of request by "publish", and those of update by "queue". Three more are questions to the broker: "exists",
// "diverged" and "leader_of".
type Word string

// Target is one way to use a broker, such as one of its queue types.
type Target struct {
	Name    string
	Summary string // what a queue is on this target, in a few words
	Traits  Trait  // joined with |
}

// Trait is a kind of target. A scenario that names one is put to every target that has it.
type Trait uint8

// The traits.
const (
	Keeps      Trait = 1 << iota // a queue keeps messages while nobody reads
	Competing                    // the workers on a queue share its messages one by one
	Replicated                   // a queue can have copies on several nodes
	Log                          // what has been read can be read again
)

// Is reports whether the target has every one of some traits.
func (t Target) Is(traits Trait) bool { return t.Traits&traits == traits }

// Driver opens sessions on a broker's servers. Its methods may be called concurrently.
type Driver interface {
	// Supports returns an [Unsupported] error when the protocol has no way to ask for part of the
	// cell's plan. It needs no server, so such a cell never costs a boot. For what the protocol
	// has and the driver lacks, it returns [Skipped].
	Supports(cell Cell) error

	// Open starts the cell in a namespace of its own. The context bounds the call, not the session.
	Open(ctx context.Context, server Server, cell Cell, evidence Recorder) (Session, error)
}

// Cell is one scenario on one target.
type Cell struct {
	Name   string // unique on its server; letters, digits and hyphens, so fit to name a namespace
	Target string
	Plan   Plan
}

// Plan is all that a cell will ask for, in step order. It is known before any server starts.
type Plan struct {
	Queues      []Queue
	Consumers   []Consumer
	Fetches     []Consumer
	Publishings []Publishing
	Requests    []Publishing
	Calls       []Call
	Changes     []Change
	Users       []User
	Loads       []topology.Load
	Probe       topology.Probe // the cell's first probe step, if it has one
	Words       []Word         // every word that the cell uses, sorted
	Topology    Topology

	// The modes. Each costs something or changes what the broker sees, so a driver works that way only when told.
	Faults   bool // nodes will be killed, paused, cut off or replaced
	Settings bool // the scenario changes the server's configuration
	Timed    bool // speed is measured, so barriers must add no work for each message
	Live     bool // a step may read or change queues, routes or policies at any time, so ask the broker what is in force
}

// Recorder takes a cell's evidence. It is safe for concurrent use, and drops repeats.
type Recorder interface {
	// Call records a request in the broker's own terms. Drivers do not record barriers, credentials or the traffic of
	// single messages.
	Call(name, arguments string)
	// Note records what a reader must know to weigh the result, such as an option with no effect here.
	Note(text string)
	// Emulated records that the result rests on the named recipe of application code.
	Emulated(recipe string)
}
