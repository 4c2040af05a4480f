// Package topology is what the command inspect asks of a driver: to read a team's own files, to load them, to try
// each path in them, and to mend what is wrong. It imports nothing of the lab.
package topology

import "fmt"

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

// Loaded says how a load went.
type Loaded struct {
	Refused  []RefusedObject `json:"refused"`
	LeftOut  []string        `json:"left_out"`         // what the files had and the lab never loads
	Changed  []string        `json:"changed"`          // sentences on what the lab scaled or assumed
	NotTried []string        `json:"untold,omitempty"` // sentences on what was loaded in vain, or not at all, and so cannot be tried
}

// RefusedObject is a part of a layout that the broker would not take.
type RefusedObject struct {
	Kind  string `json:"kind"` // such as "queue" or "policy"
	Name  string `json:"name"`
	Code  string `json:"code"`
	Words string `json:"words"`
}
