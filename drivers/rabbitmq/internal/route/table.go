package route

import (
	"fmt"
	"maps"
	"slices"

	"github.com/brokerlab/brokerlab/drivers"
)

// Table is a vhost's exchanges, as the broker listed them.
type Table struct {
	Exchanges map[string]*Exchange
	// Queues gives the name that a scenario has for each of the broker's queues. Shards share one.
	Queues map[string]string
}

// Exchange is one exchange of a Table.
type Exchange struct {
	Type      string
	Alternate *string
	ByKey     bool // if it picks one binding, the routing key alone decides which
	Bindings  []Binding
}

// pickers are the exchange types that send each message down exactly one binding.
var pickers = []string{"x-modulus-hash", "x-consistent-hash", "x-random"}

// NeedsTracing reports whether some exchange picks among several queues, and no exchange is of a type that
// may route a message later than its publish.
func (t *Table) NeedsTracing() (needs bool) {
	for name, x := range t.Exchanges {
		switch {
		case slices.Contains(pickers, x.Type):
			w := t.Walk()
			w.Publish(name, Message{AnyKey: true})
			needs = needs || w.why != ""
		case len(x.Bindings) > 0 && !Foreseeable(x.Type):
			return false
		}
	}
	return needs
}

// Walk collects the queues that one message reaches.
type Walk struct {
	table     *Table
	queues    map[string]verdict
	exchanges map[string]verdict
	choices   []drivers.Choice
	why       string
}

// Walk starts with no queue.
func (t *Table) Walk() *Walk { return &Walk{table: t, queues: map[string]verdict{}} }

// Add enters the message in a queue, by the scenario's name for it.
func (w *Walk) Add(queue string) { w.queues[queue] = yes }

// Publish follows the message from an exchange on.
func (w *Walk) Publish(exchange string, m Message) {
	w.exchanges = map[string]verdict{}
	if exchange == "" {
		w.follow(Binding{To: m.Key}, m, yes)
	} else {
		w.enter(exchange, m, yes)
	}
}

func (w *Walk) follow(b Binding, m Message, how verdict) {
	if b.ToExchange {
		w.enter(b.To, m, how)
	} else if name, listed := w.table.Queues[b.To]; listed {
		w.queues[name] = max(w.queues[name], how)
	}
}

func (w *Walk) enter(name string, m Message, how verdict) {
	x := w.table.Exchanges[name]
	if x == nil || w.exchanges[name] >= how {
		return
	}
	w.exchanges[name] = how
	taken := no
	if slices.Contains(pickers, x.Type) && len(x.Bindings) > 0 {
		w.pick(name, m, how)
		return
	}
	for _, b := range x.Bindings {
		follows := b.judge(m)
		taken = max(taken, follows)
		if follows != no {
			w.follow(b, m, min(how, follows))
		}
	}
	if taken == unsure {
		w.why = fmt.Sprintf("the broker does not say what the %s exchange %s did with it", x.Type, name)
	}
	// The alternate exchange gets what no binding of this one takes, whether or not that led to a queue.
	if x.Alternate != nil && taken != yes {
		w.enter(*x.Alternate, m, min(how, yes-taken))
	}
}

func (w *Walk) pick(name string, m Message, how verdict) {
	x := w.table.Exchanges[name]
	type destination struct {
		name     string
		exchange bool
	}
	distinct, onlyQueues := map[destination]bool{}, true
	var among []string
	for _, b := range x.Bindings {
		to := destination{b.To, b.ToExchange}
		if queue, listed := w.table.Queues[b.To]; listed && !b.ToExchange {
			to.name = queue
		} else {
			onlyQueues = false
		}
		if !distinct[to] {
			distinct[to], among = true, append(among, to.name)
		}
	}
	if len(distinct) == 1 {
		w.follow(x.Bindings[0], m, how)
		return
	}
	w.why = fmt.Sprintf("the broker does not say which binding the %s exchange %s picked for it", x.Type, name)
	if how == unsure || !onlyQueues {
		for _, b := range x.Bindings {
			w.follow(b, m, unsure)
		}
		return
	}
	choice := drivers.Choice{Among: slices.Sorted(slices.Values(among))}
	if x.ByKey {
		choice.Key = fmt.Sprintf("%s %q %d %q", name, m.Key, len(x.Bindings), choice.Among)
	}
	w.choices = append(w.choices, choice)
}

// Route returns what the walk has reached.
func (w *Walk) Route() (route drivers.Route) {
	ways := map[string]int{}
	for _, choice := range w.choices {
		for _, queue := range choice.Among {
			ways[queue]++
		}
	}
	reached := maps.Clone(w.queues)
	for _, choice := range w.choices {
		// Finding the message in a queue that it had another way into would not show what was picked.
		if !slices.ContainsFunc(choice.Among, func(queue string) bool { return ways[queue] > 1 || w.queues[queue] != no }) {
			route.Choices = append(route.Choices, choice)
			continue
		}
		for _, queue := range choice.Among {
			reached[queue] = max(reached[queue], unsure)
		}
	}
	for _, queue := range slices.Sorted(maps.Keys(reached)) {
		if reached[queue] == yes {
			route.To = append(route.To, queue)
		} else {
			route.Maybe = append(route.Maybe, queue)
		}
	}
	if len(route.Choices)+len(route.Maybe) > 0 {
		route.Why = w.why
	}
	return route
}

// Reach lists every queue that some message could reach from an exchange. A key that is not nil is every message's.
func (t *Table) Reach(exchange string, key *string) []string {
	if exchange == "" && key == nil {
		return slices.Compact(slices.Sorted(maps.Values(t.Queues)))
	}
	w := t.Walk()
	if key != nil {
		w.Publish(exchange, Message{Key: *key, Unknown: []string{""}})
	} else {
		w.Publish(exchange, Message{AnyKey: true, Unknown: []string{""}})
	}
	route := w.Route()
	queues := slices.Concat(route.To, route.Maybe)
	for _, choice := range route.Choices {
		queues = append(queues, choice.Among...)
	}
	return slices.Sorted(slices.Values(queues))
}
