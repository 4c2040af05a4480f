package definitions

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/drivers/internal/jsonfile"
	"github.com/brokerlab/brokerlab/drivers/topology"
)

// These end the names of a queue that an edit adds for dead letters, and of a policy that it adds for one object.
const (
	parked = ".parked"
	only   = ".only"
)

// idleDefinition does nothing to a queue that has no limit.
func idleDefinition() jsonfile.Table { return jsonfile.Table{"overflow": "reject-publish"} }

// editor changes a vhost, and words each change.
type editor struct {
	*Vhost
	seen *topology.Probed
	edit topology.Edit            // of the repair in hand
	own  map[string]string        // by queue, the policy that an edit has given it
	done map[string]topology.Edit // the changes that serve several repairs
}

func (e *editor) say(format string, args ...any) {
	if words := fmt.Sprintf(format, args...); e.edit.Text == "" {
		e.edit.Text = words
	} else if !strings.Contains(e.edit.Text, words) {
		e.edit.Text += "; " + words
	}
}

// once makes a change that several repairs may ask for, and words it for each.
func (e *editor) once(what string, change func()) {
	if _, made := e.done[what]; !made {
		outer := e.edit
		e.edit = topology.Edit{}
		change()
		e.done[what], e.edit = e.edit, outer
	}
	if made := e.done[what]; made.Text != "" {
		e.say("%s", made.Text)
		e.edit.Remakes = cmp.Or(e.edit.Remakes, made.Remakes)
	}
}

func find[T any](list []T, is func(T) bool) *T {
	if at := slices.IndexFunc(list, is); at >= 0 {
		return &list[at]
	}
	return nil
}

func (v *Vhost) queue(name string) *Queue {
	return find(v.Queues, func(q Queue) bool { return q.Name == name })
}

func (v *Vhost) exchange(name string) *Exchange {
	return find(v.Exchanges, func(x Exchange) bool { return x.Name == name })
}

func (v *Vhost) typeOfExchange(name string) string {
	if x := v.exchange(name); x != nil {
		return x.Type
	}
	return map[string]string{"amq.direct": "direct", "amq.topic": "topic", "amq.fanout": "fanout", "amq.headers": "headers", "amq.match": "headers"}[name]
}

func (v *Vhost) federates(p Policy) bool { return slices.Contains(v.LeftOut, federationOf+p.Name) }

func (v *Vhost) listOf(subject string) (policies *[]Policy, name string) {
	if name, is := strings.CutSuffix(subject, topology.OperatorPolicy); is {
		return &v.OperatorPolicies, name
	}
	return &v.Policies, subject
}

// policy finds one that may be edited, which one that the lab has only a part of may not.
func (v *Vhost) policy(subject string) *Policy {
	policies, name := v.listOf(subject)
	return find(*policies, func(p Policy) bool { return p.Name == name && !v.federates(p) })
}

func (e *editor) dropKeys(subject string, keys []string) {
	p := e.policy(subject)
	if p == nil || len(keys) == 0 {
		return
	}
	maps.DeleteFunc(p.Definition, func(key string, _ any) bool { return slices.Contains(keys, key) })
	if len(p.Definition) > 0 {
		e.say(`remove "%s" from the policy %s`, strings.Join(keys, `", "`), p.Name)
		return
	}
	policies, name := e.listOf(subject)
	*policies = slices.DeleteFunc(*policies, func(p Policy) bool { return p.Name == name })
	e.say("delete the policy %s, which an import does not do for you", name)
}

func (e *editor) object(name string) Object { return Object{e.Vhosts[0].Name, name} }

func (e *editor) addExchange(name, exchangeType string) {
	e.Exchanges = append(e.Exchanges, Exchange{Object: e.object(name), Type: exchangeType, Durable: Is(true), Arguments: jsonfile.Table{}})
	e.say("add the %s exchange %s", exchangeType, name)
}

func (e *editor) addQueue(name string, arguments jsonfile.Table) {
	e.Queues = append(e.Queues, Queue{Object: e.object(name), Durable: Is(true), Arguments: arguments})
}

// addParking adds a queue that keeps what it gets: it is classic, as that has no delivery limit, and no policy limits it.
func (e *editor) addParking(name string) string {
	e.once("parking "+name, func() {
		if e.queue(name) != nil {
			return
		}
		e.addQueue(name, jsonfile.Table{"x-queue-type": "classic"})
		e.say("add the classic queue %s", name)
		limits := func(p Policy) bool {
			has := func(key string) bool { return p.Definition[key] != nil }
			return slices.ContainsFunc([]string{"message-ttl", "expires", "max-length", "max-length-bytes", "dead-letter-exchange"}, has) && p.mayMatch()(name)
		}
		if slices.ContainsFunc(e.Policies, limits) {
			e.addPolicy(name, "queues", idleDefinition())
			e.say("give that queue a policy which keeps the others off it")
		}
	})
	return name
}

func (e *editor) bind(exchange, queue, key string) {
	e.Bindings = append(e.Bindings, Binding{Vhost: e.Vhosts[0].Name, Source: exchange, Destination: queue, DestinationType: "queue", Key: key})
	if key == "" {
		e.say("bind %s to %s", queue, exchange)
	} else {
		e.say("bind %s to %s with the key %q", queue, exchange, key)
	}
}

// addPolicy adds one that wins on a single object, and returns its name.
func (e *editor) addPolicy(object, applyTo string, definition jsonfile.Table) string {
	p := Policy{Object: e.object(object + only), Pattern: "^" + regexp.QuoteMeta(object) + "$", ApplyTo: applyTo, Definition: definition}
	for find(e.Policies, func(other Policy) bool { return other.Name == p.Name }) != nil {
		p.Name += "-2"
	}
	for _, other := range e.Policies {
		if other.Priority >= p.Priority && other.mayMatch()(object) {
			p.Priority = other.Priority + 1
		}
	}
	e.Policies = append(e.Policies, p)
	return p.Name
}

// winner names the policy that is in force on a queue, and says whether it is so on no other.
func (e *editor) winner(queue string) (name string, alone bool) {
	if own := e.own[queue]; own != "" {
		return own, true
	}
	name = e.seen.Queues[queue].Policy
	for other, described := range e.seen.Queues {
		if other != queue && described.Policy == name && e.own[other] == "" {
			return name, false
		}
	}
	return name, name != ""
}

// set gives a queue some settings. It uses a policy, which an import applies to a queue that exists, unless an
// argument is in the way.
func (e *editor) set(queue string, settings jsonfile.Table) {
	q := e.queue(queue)
	name, alone := e.winner(queue)
	winner := e.policy(name)
	if name != "" && winner == nil || q == nil && !alone {
		return
	}
	byPolicy := jsonfile.Table{}
	var words []string
	keys := slices.Sorted(maps.Keys(settings))
	remade := q != nil && slices.ContainsFunc(keys, func(key string) bool { return q.Arguments["x-"+key] != nil && q.Arguments["x-"+key] != settings[key] })
	for _, key := range keys {
		value := settings[key]
		argued := remade || q != nil && q.Arguments["x-"+key] != nil
		if argued && q.Arguments["x-"+key] != value {
			q.Arguments["x-"+key], e.edit.Remakes = value, "queue"
			e.say(`set its argument "x-%s" to %#v`, key, value)
		}
		if !argued || winner != nil && winner.Definition[key] != nil { // of two limits the lower wins
			byPolicy[key], words = value, append(words, fmt.Sprintf("%q to %#v", key, value))
		}
	}
	switch {
	case len(byPolicy) == 0:
	case alone:
		maps.Copy(winner.Definition, byPolicy)
		e.say("set %s in the policy %s", strings.Join(words, " and "), name)
	default:
		definition, beside := jsonfile.Table{}, ""
		if winner != nil {
			definition, beside = maps.Clone(winner.Definition), ", beside the keys of "+name
		}
		maps.Copy(definition, byPolicy)
		e.own[queue] = e.addPolicy(queue, "queues", definition)
		e.say("give it a policy of its own that sets %s%s", strings.Join(words, " and "), beside)
	}
}

// unset takes a setting from a queue's arguments, and from its policy: for all the queues that have that, or for this one.
func (e *editor) unset(queue, key string, forAll bool) {
	if q := e.queue(queue); q != nil && q.Arguments["x-"+key] != nil {
		delete(q.Arguments, "x-"+key)
		e.edit.Remakes = "queue"
		e.say(`remove "x-%s" from its arguments`, key)
	}
	name, alone := e.winner(queue)
	if p := e.policy(name); p != nil && p.Definition[key] != nil && !alone && !forAll {
		definition := maps.Clone(p.Definition)
		delete(definition, key)
		if len(definition) == 0 {
			definition = idleDefinition()
		}
		e.own[queue] = e.addPolicy(queue, "queues", definition)
		e.say("give it a policy of its own, with the keys of %s but for %q", name, key)
		return
	}
	e.once("unset "+key+" "+name, func() {
		if p := e.policy(name); p != nil && p.Definition[key] != nil {
			e.dropKeys(name, []string{key})
		}
	})
}

func (e *editor) makeDurable(queue string) {
	if q := e.queue(queue); q != nil && (!q.Durable.On() || q.AutoDelete.On()) {
		q.Durable, q.AutoDelete, e.edit.Remakes = Is(true), Is(false), "queue"
		e.say(`set "durable" to true and "auto_delete" to false`)
	}
}
