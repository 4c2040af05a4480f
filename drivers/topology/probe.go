package topology

// Probe is what a probe step tries on every queue that a load step has set up.
type Probe string

// The probes. A cell has one kind; ProbeRestarted follows ProbeRestart and a fault.
const (
	ProbePaths     Probe = "paths"     // where messages go when they are published, rejected, always given back, or too many
	ProbeExpiry    Probe = "expiry"    // where they go when nobody reads them in time
	ProbeRestart   Probe = "restart"   // leaves a message in each queue
	ProbeRestarted Probe = "restarted" // looks for those
)

// AnyWord stands for a wildcard, in a key that a probe makes up.
const AnyWord = "sample"

// NoWayIn is why the trials of a queue are unknown, if a probe could put no message in it.
const NoWayIn = "the lab found no message that reaches it and stays"

// OperatorPolicy follows the name of such a policy in [Probed.Policies].
const OperatorPolicy = " (operator policy)"

// Probed is what a probe saw. Each probe fills the fields that it is about.
type Probed struct {
	Queues       map[string]ProbedQueue  `json:"queues"`
	Destinations map[string]Destination  `json:"entrances"`
	Policies     map[string]PolicyRecord `json:"policies"` // those that match a queue on which they are not in force

	Rejected Fates `json:"rejected"`
	Poison   Fates `json:"poison"`
	Overflow Fates `json:"overflow"`
	Expired  Fates `json:"expired"`
	Restart  Fates `json:"restart"`
	Circled  Fates `json:"circled"` // poison that a retry loop dropped on its way back

	Changed []string `json:"changed"` // sentences on what the probe scaled
}

// NewProbed returns a result with nothing in it yet.
func NewProbed() Probed {
	return Probed{
		Queues: map[string]ProbedQueue{}, Destinations: map[string]Destination{}, Policies: map[string]PolicyRecord{},
		Rejected: Fates{}, Poison: Fates{}, Overflow: Fates{}, Expired: Fates{}, Restart: Fates{}, Circled: Fates{},
	}
}

// ProbedQueue is a queue as the broker describes it.
type ProbedQueue struct {
	Type   string `json:"type"`
	Policy string `json:"policy,omitempty"`
	Log    bool   `json:"log,omitempty"`     // it keeps messages that have been read
	Bound  bool   `json:"bound,omitempty"`   // something that was left out, or that picks at random, leads to it
	Unread bool   `json:"unread,omitempty"`  // it is a stream for which the files have no consumer
	TTL    string `json:"ttl,omitempty"`     // as the file has it, in Go's form
	MaxAge string `json:"max_age,omitempty"` // likewise, of a log
	Notice bool   `json:"notice,omitempty"`  // it takes the broker's notices of messages that were given up on

	Deleted   string `json:"deleted,omitempty"`   // how long the file lets it be idle, if the broker then deleted it in the trial
	Temporary bool   `json:"temporary,omitempty"` // the file asks that it last no longer than its consumers or its node
	StandIn   bool   `json:"stand_in,omitempty"`  // the lab made it, to try a policy that matches no queue of the files

	DeadLetters *DeadLetters `json:"dead_letters,omitempty"`
}

// DeadLetters is the dead-letter route that is in force on a queue.
type DeadLetters struct {
	Exchange    string  `json:"exchange"`
	Key         *string `json:"key,omitempty"`          // that replaces each message's own
	Missing     bool    `json:"missing,omitempty"`      // the broker has no such exchange
	KeysIgnored bool    `json:"keys_ignored,omitempty"` // the exchange reads no key, yet its bindings have different ones
}

// Destination is an exchange or a stream that takes publishes.
type Destination struct {
	Type   string              `json:"type"`
	Stream bool                `json:"stream,omitempty"`
	Keeps  bool                `json:"keeps,omitempty"`  // it keeps a message that no queue takes
	Unseen bool                `json:"unseen,omitempty"` // some publishes go on to something that was left out, and are not among the routes
	Routes map[string][]string `json:"routes"`           // by the key of each confirmed publish, the queues that it entered
}

// PolicyRecord is where a policy applies, by the broker's word.
type PolicyRecord struct {
	InForce  bool              `json:"in_force"`            // on any queue or exchange
	Outdone  map[string]string `json:"outdone,omitempty"`   // by queue, the policy of the same or a higher priority that won
	Skipped  []string          `json:"skipped,omitempty"`   // queues on which a lower one won, or none
	ItsTerms []string          `json:"its_terms,omitempty"` // the keys of its definition
	Unfit    []string          `json:"unfit,omitempty"`     // those for which the broker skips it
	Why      string            `json:"why,omitempty"`       // none of this is known, as a clause
}

// Fates has, by queue and then by the key that it had there, what became of a message. A queue that lacks the
// limit in question has no entry.
type Fates map[string]map[string]Fate

// Set enters one fate.
func (t Fates) Set(queue, key string, fate Fate) {
	if t[queue] == nil {
		t[queue] = map[string]Fate{}
	}
	t[queue][key] = fate
}

// Fate is what became of one message in one queue.
type Fate struct {
	End        End      `json:"outcome"`
	To         []string `json:"to,omitempty"` // the queues that it next entered, sorted
	Deliveries int      `json:"deliveries,omitempty"`
	Loop       []string `json:"loop,omitempty"`    // the queues through which it came back to this one
	Noticed    []string `json:"noticed,omitempty"` // the queues that got the broker's notice of it
	Flaw       Flaw     `json:"flaw,omitempty"`    // where the end alone does not tell what is wrong
	Why        string   `json:"why,omitempty"`     // for an unknown end, as a clause
}

// End is how a [Fate] ended.
type End string

// The ends of a fate.
const (
	EndMoved   End = "moved"
	EndDropped End = "dropped"
	EndKept    End = "kept"
	EndLoops   End = "loops"
	EndRefused End = "refused"
	EndNone    End = "none" // the queue has no such limit
	EndUnknown End = "unknown"
)
