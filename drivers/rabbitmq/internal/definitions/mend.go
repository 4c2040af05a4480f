package definitions

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/brokerlab/brokerlab/drivers/internal/jsonfile"
	"github.com/brokerlab/brokerlab/drivers/topology"
)

// remedy is one edit for a flaw. It says nothing through the editor if it does not fit.
type remedy func(e *editor, r topology.Repair)

// remedies has the least edit first.
var remedies = map[topology.Flaw][]remedy{
	topology.FlawRefused:       {(*editor).satisfy},
	topology.FlawNoExchange:    {(*editor).addDeadLetterExchange},
	topology.FlawNoRoute:       {(*editor).catchDeadLetters, (*editor).park},
	topology.FlawGivenUp:       {(*editor).catchDeadLetters, (*editor).park},
	topology.FlawCycle:         {(*editor).dropTTL},
	topology.FlawQueueExpires:  {func(e *editor, r topology.Repair) { e.unset(r.Subject, "expires", true) }},
	topology.FlawPoisonCycle:   {(*editor).liftLimit},
	topology.FlawParkedGets:    {(*editor).liftLimit},
	topology.FlawSpent:         {(*editor).park, (*editor).liftLimit},
	topology.FlawNoDeadLetters: {(*editor).park},
	topology.FlawSelfLoop:      {(*editor).park},
	topology.FlawCopied:        {(*editor).sendBack},
	topology.FlawKeysIgnored:   {(*editor).heedKeys},
	topology.FlawVolatile:      {func(e *editor, r topology.Repair) { e.makeDurable(r.Subject) }},
	topology.FlawPolicyOutdone: {(*editor).mergePolicy},
	topology.FlawPolicySkipped: {(*editor).trimPolicy},
}

// Mend is a [topology.Mender].
func Mend(load topology.Load, seen *topology.Probed, repairs []topology.Repair) (mended topology.Mended, err error) {
	v, err := Open(load.Layout)
	if err != nil {
		return mended, err
	}
	if load.QueueType != "" {
		v.Convert(load.QueueType)
	}
	e := &editor{Vhost: v, seen: seen, own: map[string]string{}, done: map[string]topology.Edit{}}
	for _, r := range repairs {
		e.edit = topology.Edit{}
		if ways := remedies[r.Flaw]; r.Alternative < len(ways) {
			ways[r.Alternative](e, r)
		}
		mended.Edits = append(mended.Edits, e.edit)
	}
	if mended.Layout, err = v.layout(); err != nil {
		return mended, err
	}
	mended.Export, err = v.export()
	return mended, err
}

func (v *Vhost) layout() (layout topology.Layout, err error) {
	layout.Namespace = v.Vhosts[0].Name
	for _, q := range v.Queues {
		layout.Queues = append(layout.Queues, q.Name)
	}
	layout.Text, err = jsonfile.Encode(v)
	return layout, err
}

// dropTTL leaves alone a TTL that may be the delay of a retry, as messages would then wait for ever.
func (e *editor) dropTTL(r topology.Repair) {
	ttl, _ := time.ParseDuration(e.seen.Queues[r.Subject].TTL) // a trial wrote it
	for _, trip := range e.seen.Expired[r.Subject] {
		if len(trip.Loop) > 1 && ttl < time.Hour {
			return
		}
	}
	e.unset(r.Subject, "message-ttl", false)
}

func (e *editor) liftLimit(r topology.Repair) {
	e.set(r.Subject, jsonfile.Table{"delivery-limit": int64(-1)})
	if e.edit.Text != "" && r.Flaw != topology.FlawParkedGets {
		e.say("a message that is always given back then comes with no end")
	}
}

// park sends all of a queue's dead letters to the one other queue that gets some, or else to a new one.
func (e *editor) park(r topology.Repair) {
	var to []string
	for _, trip := range e.seen.Rejected[r.Subject] {
		to = append(to, trip.To...)
	}
	to = slices.DeleteFunc(sortedOnce(to), func(queue string) bool { return queue == r.Subject })
	if e.seen.Queues[r.Subject].StandIn || len(to) > 1 {
		return
	}
	if len(to) == 0 {
		to = []string{e.addParking(r.Subject + parked)}
	}
	e.set(r.Subject, jsonfile.Table{"dead-letter-exchange": "", "dead-letter-routing-key": to[0]})
}

// sendBack has a waiting queue return its messages to one queue alone.
func (e *editor) sendBack(r topology.Repair) {
	if r.Meant != "" {
		e.set(r.Subject, jsonfile.Table{"dead-letter-exchange": "", "dead-letter-routing-key": r.Meant})
	}
}

func (e *editor) heedKeys(r topology.Repair) {
	name := e.seen.Queues[r.Subject].DeadLetters.Exchange
	e.once("type "+name, func() {
		x := e.exchange(name)
		if x == nil {
			return
		}
		x.Type, e.edit.Remakes = e.typeForBindings(name), "exchange"
		e.say("make %s a %s exchange", name, x.Type)
	})
}

func (e *editor) addDeadLetterExchange(r topology.Repair) {
	name := e.seen.Queues[r.Subject].DeadLetters.Exchange
	e.once("exchange "+name, func() {
		if e.exchange(name) == nil && !e.addBoundExchange(name) {
			e.addExchange(name, "fanout")
			e.bind(name, e.addParking(name+parked), "")
		}
	})
}

// addBoundExchange adds an exchange that the file has only the bindings of.
func (e *editor) addBoundExchange(name string) bool {
	exchangeType := e.typeForBindings(name)
	if exchangeType != "" {
		e.addExchange(name, exchangeType)
	}
	return exchangeType != ""
}

// typeForBindings is the type that the keys of an exchange's bindings suggest, or "" if it has none.
func (v *Vhost) typeForBindings(name string) (exchangeType string) {
	for _, b := range v.Bindings {
		if b.Source != name {
			continue
		}
		exchangeType = cmp.Or(exchangeType, "fanout")
		switch {
		case b.Arguments["x-match"] != nil:
			exchangeType = "headers"
		case strings.ContainsAny(b.Key, "*#"):
			exchangeType = "topic"
		case b.Key != "" && exchangeType == "fanout":
			exchangeType = "direct"
		}
	}
	return exchangeType
}

// catchDeadLetters gives a queue to the dead letters that reach none, and leaves the way of the others as it is.
func (e *editor) catchDeadLetters(r topology.Repair) {
	to := e.seen.Queues[r.Subject].DeadLetters
	switch exchangeType := e.typeOfExchange(to.Exchange); {
	case to.Missing:
		e.addDeadLetterExchange(r)
	case to.Exchange == "":
		if to.Key != nil && *to.Key != "" {
			e.once("queue "+*to.Key, func() { e.addParking(*to.Key) })
		}
	case exchangeType == "fanout":
		e.once("bound "+to.Exchange, func() { e.bind(to.Exchange, e.addParking(to.Exchange+parked), "") })
	case to.Key != nil && (exchangeType == "direct" || exchangeType == "topic"):
		e.once("bound "+to.Exchange+" "+*to.Key, func() { e.bind(to.Exchange, e.addParking(to.Exchange+parked), *to.Key) })
	default:
		e.once("alternate "+to.Exchange, func() {
			rest := to.Exchange + ".unrouted"
			if e.exchange(rest) != nil {
				return
			}
			e.addExchange(rest, "fanout")
			e.bind(rest, e.addParking(to.Exchange+parked), "")
			e.addPolicy(to.Exchange, "exchanges", jsonfile.Table{"alternate-exchange": rest})
			e.say(`add a policy that sets "alternate-exchange" to %q on %s`, rest, to.Exchange)
		})
	}
}

// satisfy does what the broker's refusal asks for, where that is plain.
func (e *editor) satisfy(r topology.Repair) {
	words := r.Refusal.Words
	names := func(key string) bool {
		return regexp.MustCompile(`(^|[^\w-])` + regexp.QuoteMeta(key) + `($|[^\w-])`).MatchString(words)
	}
	switch r.Refusal.Kind {
	case "binding":
		if at := slices.IndexFunc(e.Bindings, func(b Binding) bool { return b.String() == r.Subject }); at >= 0 {
			e.completeBinding(e.Bindings[at])
		}
	case "queue":
		q := e.queue(r.Subject)
		if q == nil {
			return
		}
		for _, key := range slices.Sorted(maps.Keys(q.Arguments)) {
			if key != "x-queue-type" && names(key) {
				delete(q.Arguments, key)
				e.say("remove %q from its arguments", key)
			}
		}
		if names("auto-delete") || names("non-durable") || names("transient_nonexcl_queues") {
			e.makeDurable(r.Subject)
		}
	case "policy", "operator policy":
		if r.Refusal.Kind != "policy" {
			r.Subject += topology.OperatorPolicy
		}
		if p := e.policy(r.Subject); p != nil {
			e.dropKeys(r.Subject, slices.DeleteFunc(slices.Sorted(maps.Keys(p.Definition)), func(key string) bool { return !names(key) }))
		}
	}
}

func (e *editor) completeBinding(b Binding) {
	e.once("exchange "+b.Source, func() {
		if e.typeOfExchange(b.Source) == "" {
			e.addBoundExchange(b.Source)
		}
	})
	if !b.ToExchange() {
		e.once("queue "+b.Destination, func() {
			if e.queue(b.Destination) == nil {
				e.addQueue(b.Destination, jsonfile.Table{})
				e.say("add the queue %s, which then needs a worker", b.Destination)
			}
		})
	}
}

func (e *editor) trimPolicy(r topology.Repair) {
	// Where the policy is in force, its keys are at work.
	if record := e.seen.Policies[r.Subject]; !record.InForce {
		e.dropKeys(r.Subject, record.Unfit)
	}
}

// mergePolicy moves the keys of a policy that never wins into those that do.
func (e *editor) mergePolicy(r topology.Repair) {
	loser := e.policy(r.Subject)
	if loser == nil {
		return
	}
	outdone := e.seen.Policies[r.Subject].Outdone
	suffix := strings.TrimPrefix(r.Subject, loser.Name)
	var winners []*Policy
	for _, name := range sortedOnce(slices.Collect(maps.Values(outdone))) {
		winner := e.policy(name + suffix)
		if winner == nil {
			return
		}
		winners = append(winners, winner)
		for key, value := range loser.Definition {
			if theirs, has := winner.Definition[key]; has && fmt.Sprint(theirs) != fmt.Sprint(value) {
				return // which value is meant is the owner's to say
			}
		}
		for queue, described := range e.seen.Queues {
			if suffix == "" && described.Policy == name && outdone[queue] == "" {
				return // the keys would reach a queue that they were not meant for
			}
		}
	}
	for _, winner := range winners {
		maps.Copy(winner.Definition, loser.Definition)
		e.say("copy its keys into the policy %s", winner.Name)
	}
	e.dropKeys(r.Subject, slices.Collect(maps.Keys(loser.Definition)))
}

// export writes the vhost as an import takes it. A policy that lost its federation keys stays out, or it would
// replace the real one.
func (v *Vhost) export() ([]byte, error) {
	type vhost struct {
		Name     string            `json:"name"`
		Metadata map[string]string `json:"metadata,omitempty"`
	}
	type parameter struct {
		Object
		Component string         `json:"component"`
		Value     jsonfile.Table `json:"value"`
	}
	file := struct {
		Vhosts     []vhost     `json:"vhosts"`
		Parameters []parameter `json:"parameters,omitempty"`
		Policies   []Policy    `json:"policies,omitempty"`
		Exchanges  []Exchange  `json:"exchanges,omitempty"`
		Queues     []Queue     `json:"queues,omitempty"`
		Bindings   []Binding   `json:"bindings,omitempty"`
	}{
		Vhosts: []vhost{{Name: v.Vhosts[0].Name}}, Policies: slices.DeleteFunc(slices.Clone(v.Policies), v.federates),
		Exchanges: v.Exchanges, Queues: v.Queues, Bindings: slices.Clone(v.Bindings),
	}
	if queueType := v.Vhosts[0].DefaultQueueType; queueType != "" {
		file.Vhosts[0].Metadata = map[string]string{"default_queue_type": queueType}
	}
	for i, b := range file.Bindings {
		if b.Arguments == nil {
			file.Bindings[i].Arguments = jsonfile.Table{}
		}
	}
	for _, p := range v.OperatorPolicies {
		value := jsonfile.Table{"pattern": p.Pattern, "apply-to": cmp.Or(p.ApplyTo, "queues"), "priority": p.Priority, "definition": p.Definition}
		file.Parameters = append(file.Parameters, parameter{p.Object, "operator_policy", value})
	}
	return jsonfile.Encode(file)
}
