// Package definitions reads RabbitMQ's definitions files, and makes them fit for a trial.
package definitions

import (
	"encoding/json"
	"fmt"

	"github.com/brokerlab/brokerlab/drivers/internal/jsonfile"
)

// Vhost is what some files define in one vhost. It is a definitions file itself, and has no place for a credential.
type Vhost struct {
	Vhosts           []Settings `json:"vhosts"` // the one
	Policies         []Policy   `json:"policies,omitempty"`
	OperatorPolicies []Policy   `json:"operator_policies,omitempty"`
	Exchanges        []Exchange `json:"exchanges,omitempty"`
	Queues           []Queue    `json:"queues,omitempty"`
	Bindings         []Binding  `json:"bindings,omitempty"`

	LeftOut  []string `json:"left_out,omitempty"`
	Changed  []string `json:"changed,omitempty"`
	NotTried []string `json:"-"`
}

// Settings are those of a vhost.
type Settings struct {
	Name             string `json:"name"`
	DefaultQueueType string `json:"default_queue_type,omitempty"`
}

// Object is what queues, exchanges and policies have in common.
type Object struct {
	Vhost string `json:"vhost"`
	Name  string `json:"name"`
}

// Queue is an entry of queues.
type Queue struct {
	Object
	Type       string         `json:"type,omitempty"`
	Durable    Flag           `json:"durable"`
	AutoDelete Flag           `json:"auto_delete"`
	Arguments  jsonfile.Table `json:"arguments"`
}

// Exchange is an entry of exchanges.
type Exchange struct {
	Object
	Type       string         `json:"type"`
	Durable    Flag           `json:"durable"`
	AutoDelete Flag           `json:"auto_delete"`
	Internal   Flag           `json:"internal"`
	Arguments  jsonfile.Table `json:"arguments"`
}

// Binding is an entry of bindings.
type Binding struct {
	Vhost           string         `json:"vhost"`
	Source          string         `json:"source"`
	Destination     string         `json:"destination"`
	DestinationType string         `json:"destination_type"`
	Key             string         `json:"routing_key"`
	Arguments       jsonfile.Table `json:"arguments"`
}

func (b Binding) String() string { return fmt.Sprintf("%s -> %s (%s)", b.Source, b.Destination, b.Key) }

// ToExchange reports whether it joins two exchanges.
func (b Binding) ToExchange() bool { return b.DestinationType == "exchange" }

// Policy is an entry of policies.
type Policy struct {
	Object
	Pattern    string         `json:"pattern"`
	ApplyTo    string         `json:"apply-to"`
	Priority   Priority       `json:"priority"`
	Definition jsonfile.Table `json:"definition"`
}

// Flag is a switch that a file may leave out, quote or leave to a placeholder.
type Flag struct{ value, set bool }

// Is returns a flag that is set.
func Is(value bool) Flag { return Flag{value, true} }

// On returns the flag's value.
func (f Flag) On() bool { return f.value }

func (f Flag) or(fallback bool) Flag {
	if f.set {
		return f
	}
	return Is(fallback)
}

// MarshalJSON writes true or false.
func (f Flag) MarshalJSON() ([]byte, error) { return json.Marshal(f.value) }

// UnmarshalJSON leaves the flag unset for a placeholder that has no default.
func (f *Flag) UnmarshalJSON(data []byte) error {
	switch value := scalarOf(data); value {
	case nil:
	case true, "true", false, "false":
		*f = Is(value == true || value == "true")
	default:
		return fmt.Errorf("durable, auto_delete and internal must be true or false, and one is %.40s", data)
	}
	return nil
}

// Priority is a policy's.
type Priority int64

// UnmarshalJSON takes a placeholder for its default, or else for 0.
func (p *Priority) UnmarshalJSON(data []byte) error {
	value := scalarOf(data)
	number, whole := value.(int64)
	*p = Priority(number)
	if !whole && value != nil {
		return fmt.Errorf("the priority of a policy must be a whole number, and one is %.40s", data)
	}
	return nil
}

// scalarOf reads a value, with its default in place of a placeholder.
func scalarOf(data []byte) any {
	var table jsonfile.Table
	_ = json.Unmarshal([]byte(`{"value": `+string(data)+`}`), &table) // the decoder has checked data
	if fallback, open := jsonfile.Open(table["value"]); open {
		return fallback
	}
	if _, isText := table["value"].(string); !isText && (data[0] == '{' || data[0] == '[') {
		return string(data) // comparable, and no flag or number
	}
	return table["value"]
}
