package rabbitmq_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
)

// object is a piece of a scenario, or of a call's body, in JSON.
type object = map[string]any

const (
	shortTTL       = 20 // ms; the oracle waits for such messages to go
	longTTL        = 3_600_000
	defaultReturns = 20        // a quorum queue's delivery limit
	nowhere        = "nowhere" // an exchange that is never declared
)

// world writes a random scenario whose topology is made through api alone. It keeps only what the oracle
// needs to know of the settings, and no model of the routes.
type world struct {
	*rand.Rand
	steps     []object
	exchanges []string
	queues    []string
	deleted   map[string]bool
	policies  []string // their paths
	bindings  []string // the paths that delete them

	quorum    map[string]bool
	published int
	consumers map[string]worker // by queue, the one that is attached
	answered  map[string]bool   // queues that have had a fetch

	mortal      map[int]bool    // messages with the short TTL of their own
	returns     map[string]int  // the lowest delivery limit that a queue may have had
	keepsDead   map[string]bool // queues that may have had at-least-once dead letters
	deadLetters map[string]bool // queues that may have had a dead-letter exchange
	deadEnds    map[string]bool // queues whose arguments name one that does not exist
	limited     map[string]bool // queues that may have had a limit
	shortLived  map[string]bool // queues that may have had the short TTL
}

// worker is a consumer that answers nothing.
type worker struct{ name, does string }

func pick[T any](w *world, among ...T) T { return among[w.IntN(len(among))] }

func (w *world) chance(percent int) bool { return w.IntN(100) < percent }

var (
	exchangeTypes = []string{"direct", "topic", "fanout", "headers", "x-modulus-hash"}
	routingKeys   = []string{"a", "b", "a.b", "b.a.c"}
	bindingKeys   = append([]string{"#", "#", "a.*", "*.#.c", "*"}, routingKeys...)
)

func newWorld(seed uint64) *world {
	w := &world{
		Rand: rand.New(rand.NewPCG(seed, 0)), deleted: map[string]bool{}, quorum: map[string]bool{},
		consumers: map[string]worker{}, answered: map[string]bool{}, mortal: map[int]bool{}, returns: map[string]int{}, keepsDead: map[string]bool{},
		deadLetters: map[string]bool{}, deadEnds: map[string]bool{}, limited: map[string]bool{}, shortLived: map[string]bool{},
	}
	for i := range 2 + w.IntN(3) {
		w.exchanges = append(w.exchanges, fmt.Sprint("x", i))
	}
	for i := range 2 + w.IntN(4) {
		w.queues = append(w.queues, fmt.Sprint("q", i))
	}
	for _, name := range w.exchanges {
		w.exchange(name)
	}
	for _, name := range w.queues {
		w.queue(name)
		w.bind("q", name)
	}
	for range 2 + w.IntN(5) {
		pick(w, w.bindAny, w.bindAny, w.bindAny, w.policy)()
	}
	for range 2 + w.IntN(3) {
		for range 1 + w.IntN(3) {
			w.publish()
		}
		for range w.IntN(3) {
			pick(w, w.attach, w.attach, w.crash, w.crashLoop, w.crashLoop, w.fetch)()
		}
		if w.chance(75) { // otherwise the changes race with what expires
			w.steps = append(w.steps, object{"wait": fmt.Sprint(5*shortTTL, "ms")})
		}
		for range w.IntN(3) {
			pick(w, w.bindAny, w.unbind, w.policy, w.policy, w.dropPolicy, w.purge, w.purge, w.dropQueue, w.remakeExchange)()
		}
	}
	return w
}

func (w *world) api(method, path string, body object) {
	call := object{"method": method, "path": path}
	if body != nil {
		call["body"] = body
	}
	w.steps = append(w.steps, object{"api": call})
}

func (w *world) exchange(name string) {
	arguments := object{}
	if w.chance(25) {
		arguments["alternate-exchange"] = pick(w, w.exchanges...)
	}
	w.api("PUT", "/api/exchanges/{vhost}/"+name, object{"type": pick(w, exchangeTypes...), "durable": true, "arguments": arguments})
}

func (w *world) remakeExchange() {
	name := pick(w, w.exchanges...)
	w.api("DELETE", "/api/exchanges/{vhost}/"+name, nil)
	w.exchange(name)
}

// limits draws settings for some queues, under a policy's keys.
func (w *world) limits(queues []string, operator bool) object {
	settings, quorum := object{}, slices.ContainsFunc(queues, func(q string) bool { return w.quorum[q] })
	if w.chance(30) {
		settings["max-length"] = w.IntN(4)
	}
	if w.chance(10) {
		settings["max-length-bytes"] = 16*w.IntN(4) + 8
	}
	if w.chance(25) {
		settings["message-ttl"] = pick(w, shortTTL, shortTTL, longTTL)
	}
	limited := len(settings) > 0
	if quorum && w.chance(50) {
		settings["delivery-limit"] = w.IntN(3)
	}
	if !operator && w.chance(20) {
		settings["overflow"] = pick(w, "drop-head", "reject-publish", "reject-publish-dlx")
	}
	if !operator && w.chance(55) {
		settings["dead-letter-exchange"] = pick(w, slices.Concat(w.exchanges, []string{nowhere, ""})...)
		if settings["dead-letter-exchange"] == "" {
			settings["dead-letter-routing-key"] = pick(w, w.queues...)
		} else if w.chance(40) {
			settings["dead-letter-routing-key"] = pick(w, routingKeys...)
		}
		if quorum && w.chance(25) {
			settings["dead-letter-strategy"], settings["overflow"] = "at-least-once", "reject-publish"
		}
	}
	for _, q := range queues {
		if limit, set := settings["delivery-limit"].(int); set {
			w.returns[q] = min(w.returns[q], limit)
		}
		w.keepsDead[q] = w.keepsDead[q] || w.quorum[q] && settings["dead-letter-strategy"] != nil
		w.limited[q] = w.limited[q] || limited
		w.shortLived[q] = w.shortLived[q] || settings["message-ttl"] == shortTTL
		w.deadLetters[q] = w.deadLetters[q] || settings["dead-letter-exchange"] != nil
	}
	return settings
}

func (w *world) queue(name string) {
	arguments := object{"x-queue-type": pick(w, "classic", "quorum")}
	w.quorum[name], w.returns[name] = arguments["x-queue-type"] == "quorum", defaultReturns
	if !w.quorum[name] && w.chance(25) {
		arguments["x-max-priority"] = 5
	}
	if w.chance(70) {
		for key, value := range w.limits([]string{name}, false) {
			arguments["x-"+key] = value
		}
	}
	w.deadEnds[name] = arguments["x-dead-letter-exchange"] == nowhere
	w.api("PUT", "/api/queues/{vhost}/"+name, object{"durable": true, "arguments": arguments})
}

func (w *world) policy() {
	kind := pick(w, "policies", "policies", "operator-policies")
	pattern := pick(w, "^q", "^q[01]$", "^"+pick(w, w.queues...)+"$")
	matched := slices.DeleteFunc(slices.Clone(w.queues), func(q string) bool { return !regexp.MustCompile(pattern).MatchString(q) })
	// Of two policies with one priority the broker may take either, so each has its own.
	body := object{"priority": w.IntN(3)*1000 + len(w.steps), "pattern": pattern, "apply-to": "queues"}
	if kind == "policies" && w.chance(20) {
		body["pattern"], body["apply-to"] = "^"+pick(w, w.exchanges...)+"$", "exchanges"
		body["definition"] = object{"alternate-exchange": pick(w, w.exchanges...)}
	} else if definition := w.limits(matched, kind != "policies"); len(definition) > 0 {
		body["definition"] = definition
	} else {
		return
	}
	path := fmt.Sprintf("/api/%s/{vhost}/p%d", kind, w.IntN(3))
	if w.api("PUT", path, body); !slices.Contains(w.policies, path) {
		w.policies = append(w.policies, path)
	}
}

func (w *world) dropPolicy() {
	if len(w.policies) > 0 {
		w.api("DELETE", w.policies[0], nil)
		w.policies = w.policies[1:]
	}
}

func (w *world) liveQueue() string {
	return pick(w, slices.DeleteFunc(slices.Clone(w.queues), func(q string) bool { return w.deleted[q] })...)
}

func (w *world) bindAny() {
	if w.chance(35) {
		w.bind("e", pick(w, w.exchanges...))
	} else {
		w.bind("q", w.liveQueue())
	}
}

func (w *world) bind(kind, to string) {
	key, arguments := pick(w, bindingKeys...), object{}
	path := fmt.Sprintf("/api/bindings/{vhost}/e/%s/%s/%s", pick(w, w.exchanges...), kind, to)
	if w.chance(40) {
		arguments = object{"x-match": pick(w, "all", "any"), "colour": pick(w, "red", "blue"), "size": w.IntN(2)}
	} else if key == "a" || key == "b" { // a binding is deleted by a key that is simple only for these
		w.bindings = append(w.bindings, path+"/"+key)
	}
	w.api("POST", path, object{"routing_key": key, "arguments": arguments})
}

func (w *world) unbind() {
	if len(w.bindings) > 0 {
		w.api("DELETE", w.bindings[0], nil)
		w.steps[len(w.steps)-1]["api"].(object)["may_fail"] = true // it may have gone with its queue or exchange
		w.bindings = w.bindings[1:]
	}
}

func (w *world) purge() { w.api("DELETE", "/api/queues/{vhost}/"+w.liveQueue()+"/contents", nil) }

func (w *world) dropQueue() {
	if len(w.deleted) == 0 {
		name := w.liveQueue()
		w.deleted[name] = true
		delete(w.consumers, name)
		w.api("DELETE", "/api/queues/{vhost}/"+name, nil)
	}
}

func (w *world) publish() {
	exchange, key := pick(w, w.exchanges...), pick(w, routingKeys...)
	if w.chance(30) {
		exchange, key = "", w.liveQueue() // tracing would list a queue that is gone
	}
	headers, priorities := object{"colour": pick(w, "red", "blue"), "size": w.IntN(2)}, w.chance(20)
	for range 1 + w.IntN(2) { // two kinds take one route, so that one can wait behind the other
		count := 1 + w.IntN(3)
		step := object{"topic": key, "count": count, "headers": headers, "native": object{"rabbitmq": object{"exchange": exchange}}}
		ttl := pick(w, 0, 0, 0, 0, 0, longTTL, shortTTL, shortTTL)
		if ttl > 0 {
			step["ttl"] = fmt.Sprint(ttl, "ms")
		}
		if priorities {
			step["priority"] = pick(w, 0, 3, 5)
		}
		for range count {
			w.published++
			w.mortal[w.published] = ttl == shortTTL
		}
		w.steps = append(w.steps, object{"publish": step})
	}
}

// A queue has one consumer at a time, so the oracle can tell from the order of its deliveries who has which.

func (w *world) attach() { w.attachTo(w.liveQueue()) }

func (w *world) attachTo(queue string) {
	w.crashOn(queue)
	c := worker{fmt.Sprint("c", len(w.steps)), pick(w, "hold", "block", "block")}
	w.consumers[queue] = c
	w.steps = append(w.steps, object{"consumer": object{"name": c.name, "queue": queue, "prefetch": 1 + w.IntN(4), "on_message": c.does, "may_fail": true, "undeclared": true}})
}

func (w *world) crash() { w.crashOn(w.liveQueue()) }

func (w *world) crashOn(queue string) {
	if c, attached := w.consumers[queue]; attached {
		delete(w.consumers, queue)
		w.steps = append(w.steps, object{"crash": c.name})
	}
}

func (w *world) crashLoop() {
	queue := w.liveQueue()
	for range 1 + w.IntN(3) {
		w.attachTo(queue)
	}
	w.crashOn(queue)
}

func (w *world) fetch() {
	queue := w.liveQueue()
	w.crashOn(queue)
	w.answered[queue] = true
	w.steps = append(w.steps, object{"fetch": object{
		"name": fmt.Sprint("c", len(w.steps)), "queue": queue, "count": 1 + w.IntN(3), "on_message": pick(w, "ack", "reject", "requeue"),
		"native": object{"rabbitmq": object{"method": "reject"}}, "undeclared": true,
	}})
}
