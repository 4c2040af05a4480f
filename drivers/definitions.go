package drivers

import (
	"context"
	"fmt"
)

// Definitions is how a broker reads the files in which a team keeps its own topology.
type Definitions struct {
	Target string // the target on which inspect loads the files

	// Knows reports whether a file is meant for this broker. An error says that it cannot be read at all.
	Knows func(file File) (bool, error)

	// Read checks the files and returns what they define, one layout for each namespace. It needs no server.
	// An error names the file, the place and the cause, and quotes no credential.
	Read func(files []File) ([]Layout, error)

	// Operator reads the Kubernetes resources of the broker's operator. It may be nil.
	Operator *Operator

	// Releases has, for some series and the oldest first, a version that every launcher can start. It is what the lab offers for a file
	// that came from such a series.
	Releases []string

	// Conversions gives the [Load.QueueType] that turns a team's queues into those of a target.
	Conversions map[string]string

	// Fix says what the owner of a file can choose between, where no edit has passed its trial.
	Fix func(cause Flaw) string

	// Mend makes the edits that the lab tries as fixes. It may be nil.
	Mend Mender
}

// File is a file that a user named.
type File struct {
	Path string
	Text []byte // UTF-8, with no byte-order mark

	LinesBefore int // where Text is a part of the file
	// Embedded says that the text is one of many values, as in a Kubernetes Secret. Others may have keys like a
	// topology's by chance, so Knows takes it only if it surely is one.
	Embedded bool
}

// Operator is a Kubernetes operator that sets up a broker's topology.
type Operator struct {
	Group string // of its API

	// Convert writes what the operator would make of the resources, as files that [Definitions.Read] takes. It passes
	// over the kinds that are no part of a topology. The remarks are sentences on defaults of the operator that the
	// resources rely on, and that would surprise their owner. An error quotes no value.
	Convert func(resources []Resource) (files []File, remarks []string, err error)
}

// Resource is a Kubernetes resource.
type Resource struct {
	Path                  string // of its file
	Line                  int
	Kind, Name, Namespace string
	Spec                  []byte // JSON
}

// Place names the resource for an error.
func (r Resource) Place() string {
	return fmt.Sprintf("%s:%d, the %s %s", r.Path, r.Line, r.Kind, r.Name)
}

// Layout is what some files define in one namespace.
type Layout struct {
	Namespace string   // such as a vhost; empty if the broker's files name none
	Queues    []string // as steps and expressions name them
	Text      []byte   // a file that Read takes, with this layout alone and no credential
	Version   string   // of the server that the files came from, if they say
	Remarks   []string // sentences on the files' form, which their owner should always be shown
}

// Load is a load step.
type Load struct {
	Layout
	QueueType string // converts the queues; empty keeps the file's types
}

// Loader is a Session that serves load steps.
type Loader interface {
	// Load sets up every object of the layout that the broker accepts, and lists those that it refuses. It
	// scales timers and limits as the cell's [Plan.Probe] needs.
	Load(ctx context.Context, load Load) (Loaded, error)
}

// Exporter is a Session that serves export steps.
type Exporter interface {
	// Export returns the cell's topology as a file that [Definitions.Read] takes, or nil if it has no queue or exchange.
	// While the topology stays the same, so does the file.
	Export(ctx context.Context) ([]byte, error)
}

// Loaded says how a load went.
type Loaded struct {
	Refused []RefusedObject `json:"refused"`
	LeftOut []string        `json:"left_out"`         // what the files had and the lab never loads
	Changed []string        `json:"changed"`          // sentences on what the lab scaled or assumed
	Untold  []string        `json:"untold,omitempty"` // sentences on what was loaded in vain, or not at all, and so cannot be tried
}

// RefusedObject is a part of a layout that the broker would not take.
type RefusedObject struct {
	Kind  string `json:"kind"` // such as "queue" or "policy"
	Name  string `json:"name"`
	Code  string `json:"code"`
	Words string `json:"words"`
}

// Flaw is what lies behind a finding, which decides how it is mended.
type Flaw string

// The flaws that a broker may be asked to advise on. In the comments, "it" is the queue that the finding is about.
const (
	FlawRefused        Flaw = "refused"
	FlawNoExchange     Flaw = "no-exchange"     // its dead-letter exchange does not exist
	FlawNoRoute        Flaw = "no-route"        // no queue takes its dead letters
	FlawCycle          Flaw = "cycle"           // its dead letters circle by expiry alone, and are dropped
	FlawPoisonCycle    Flaw = "poison-cycle"    // what runs out of deliveries comes back unrejected, and is dropped
	FlawQueueExpires   Flaw = "queue-expires"   // it is deleted before its messages expire
	FlawNoDeadLetters  Flaw = "no-dead-letters" // it drops what a worker gives up on, or what a limit removes
	FlawRetention      Flaw = "retention"       // it is a log, whose limits remove messages that nobody has read
	FlawPoison         Flaw = "poison"
	FlawRetryLoop      Flaw = "retry-loop"
	FlawCopied         Flaw = "copied"
	FlawGivenUp        Flaw = "given-up" // it keeps a message that it will never deliver again
	FlawNoReader       Flaw = "no-reader"
	FlawPolicyOutdone  Flaw = "policy-outdone"
	FlawPolicySkipped  Flaw = "policy-skipped"
	FlawUnroutable     Flaw = "unroutable"
	FlawUnreachable    Flaw = "unreachable"
	FlawVolatile       Flaw = "volatile"
	FlawNoAcknowledges Flaw = "no-acks" // it forgets a message once it has sent it
)
