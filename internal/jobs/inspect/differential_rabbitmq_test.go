package inspect_test

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq"
	"github.com/brokerlab/brokerlab/drivers/topology"
	"github.com/brokerlab/brokerlab/internal/engine/launch"
	"github.com/brokerlab/brokerlab/internal/jobs/inspect"
	"github.com/brokerlab/brokerlab/internal/tests/testkit"
)

const (
	queueLimit = 12
	queueTTL   = 200
)

// definitions is a file of RabbitMQ's.
type definitions struct {
	Vhosts    []object `json:"vhosts"`
	Queues    []object `json:"queues,omitempty"`
	Exchanges []object `json:"exchanges,omitempty"`
	Bindings  []object `json:"bindings,omitempty"`
	Policies  []object `json:"policies,omitempty"`
}

// randomVhost adds one to a file. Its queues have its name in theirs.
func (file *definitions) randomVhost(seed int) {
	d, vhost := diceOf(seed), fmt.Sprint("s", seed)
	file.Vhosts = append(file.Vhosts, object{"name": vhost})
	exchanges, types := []string{"x0", "x1", "x2"}[:2+d.IntN(2)], map[string]string{}
	for _, name := range exchanges {
		arguments := object{}
		if other := oneOf(d, exchanges...); d.chance(15) && other > name {
			arguments["alternate-exchange"] = other
		}
		types[name] = oneOf(d, "topic", "topic", "topic", "direct", "fanout", "headers")
		file.Exchanges = append(file.Exchanges, object{"vhost": vhost, "name": name, "type": types[name], "durable": true, "arguments": arguments})
	}
	bind := func(source, destination, kind string) {
		key, arguments := "", object{}
		switch types[source] {
		case "topic":
			key = oneOf(d, "a", "a.b", "a.*", "*.b", "a.#", "a.#", "#.b", "#", "#", "*", "*.*", "a.#.b", "b.*.#")
		case "direct":
			key = oneOf(d, "a", "b", "a.b")
		case "headers":
			arguments = oneOf(d, object{"g": "1"}, object{"h": "1"}, object{"x-match": "any", "g": "1", "h": "1"}, object{"x-match": "all", "g": "1", "h": "1"})
		}
		file.Bindings = append(file.Bindings, object{"vhost": vhost, "source": source, "destination": destination, "destination_type": kind, "routing_key": key, "arguments": arguments})
	}
	if d.chance(25) {
		bind("x0", "x1", "exchange")
	}
	queues := make([]string, 2+d.IntN(3))
	for i := range queues {
		queues[i] = fmt.Sprint(vhost, "q", i)
	}
	for _, name := range queues {
		settings, arguments := object{}, object{"x-queue-type": oneOf(d, "classic", "classic", "quorum")}
		switch {
		case d.chance(35):
		case d.chance(20):
			settings["dead-letter-exchange"], settings["dead-letter-routing-key"] = "", oneOf(d, queues...)
		default:
			if settings["dead-letter-exchange"] = oneOf(d, append([]string{"absent"}, slices.Repeat(exchanges, 4)...)...); d.chance(30) {
				settings["dead-letter-routing-key"] = oneOf(d, "a", "b", "a.b")
			}
		}
		if d.chance(25) {
			settings["message-ttl"] = queueTTL
		} else if d.chance(35) {
			settings["max-length"], settings["overflow"] = queueLimit, oneOf(d, "drop-head", "reject-publish")
		}
		if arguments["x-queue-type"] == "quorum" && d.chance(50) {
			settings["delivery-limit"] = 2
		}
		if len(settings) > 0 && d.chance(40) {
			file.Policies = append(file.Policies, object{"vhost": vhost, "name": "of-" + name, "pattern": "^" + name + "$", "apply-to": "queues", "priority": 0, "definition": settings})
		} else {
			for key, value := range settings {
				arguments["x-"+key] = value
			}
		}
		file.Queues = append(file.Queues, object{"vhost": vhost, "name": name, "durable": true, "arguments": arguments})
		for range oneOf(d, 0, 1, 1, 1, 2, 2) {
			bind(oneOf(d, exchanges...), name, "queue")
		}
	}
}

// only returns one vhost of a file, under another name.
func (file *definitions) only(vhost, as string) *definitions {
	pick := func(objects []object) (picked []object) {
		for _, o := range objects {
			if o["vhost"] == vhost {
				picked = append(picked, drivers.Native{"vhost": as}.Over(o))
			}
		}
		return picked
	}
	return &definitions{[]object{{"name": as}}, pick(file.Queues), pick(file.Exchanges), pick(file.Bindings), pick(file.Policies)}
}

// setting reads what a queue has, from its arguments or from the last policy for it alone.
func (file *definitions) setting(queue, key string) (value any) {
	for _, p := range file.Policies {
		if p["pattern"] == "^"+regexp.QuoteMeta(queue)+"$" {
			value = p["definition"].(object)[key]
		}
	}
	for _, q := range file.Queues {
		if argument := q["arguments"].(object)["x-"+key]; q["name"] == queue && argument != nil {
			value = argument
		}
	}
	return value
}

// warmRabbit is a broker that the lab attaches to, and the bare client too.
type warmRabbit struct{ amqp, api string }

func (r warmRabbit) call(t *testing.T, method, path, body string) {
	request := testkit.Must(http.NewRequestWithContext(t.Context(), method, r.api+"/api/"+path, strings.NewReader(body)))(t)
	request.Header.Set("Content-Type", "application/json")
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	testkit.Check(t, err)
	said, _ := io.ReadAll(response.Body)
	if testkit.Check(t, response.Body.Close()); response.StatusCode >= 300 {
		t.Fatalf("%s %s: %s %s", method, path, response.Status, said)
	}
}

// vhostTurns has vhosts made and deleted one at a time, as a busy node gives up on one of many.
var vhostTurns sync.Mutex

func (r warmRabbit) changeVhost(t *testing.T, method, vhost string) {
	vhostTurns.Lock()
	defer vhostTurns.Unlock()
	r.call(t, method, "vhosts/"+vhost, "")
}

// fact is something that a bare client saw a queue or an exchange do.
type fact struct{ subject, what string }

// observation has, for each fact, one copy that showed it.
type observation struct {
	facts map[fact]sighting
	moved map[sighting]bool // whether a reject took it to some queue
}

// goRound takes a copy round its loop a second time, to see whether it also comes back to the loop's other queues.
func (o observation) goRound(c *bareClient, from sighting) {
	rejectedAgain := map[string]bool{}
	c.answer = func(s sighting, d amqp.Delivery) error {
		if s.repeats() && !rejectedAgain[s.queue()] {
			o.facts[fact{s.queue(), "returns"}], rejectedAgain[s.queue()] = s, true
			return d.Reject(false)
		}
		if !s.repeats() && strings.HasPrefix(from.path, s.path+" ") {
			return d.Reject(false)
		}
		return d.Ack(false)
	}
	c.send(from.letter)
}

// observe has the broker import a file of one vhost, and sends letters down it.
func (r warmRabbit) observe(t *testing.T, file *definitions, letters []letter) observation {
	vhost := file.Vhosts[0]["name"].(string)
	r.changeVhost(t, "PUT", vhost)
	r.call(t, "POST", "definitions", jsonOf(t, file))
	defer r.changeVhost(t, "DELETE", vhost)
	var queues, timed []string
	for _, q := range file.Queues {
		if queues = append(queues, q["name"].(string)); file.setting(q["name"].(string), "message-ttl") != nil {
			timed = append(timed, q["name"].(string))
		}
	}
	c, o := dialBare(t, r.amqp+"/"+vhost, queues), observation{map[fact]sighting{}, map[sighting]bool{}}
	seen, onward := c.explore(letters), map[sighting][]string{}
	for _, s := range seen {
		onward[sighting{letter: s.letter, path: s.from()}] = append(onward[sighting{letter: s.letter, path: s.from()}], s.queue())
	}
	for _, l := range letters {
		if onward[sighting{letter: l}] == nil {
			o.facts[fact{l.exchange, "unroutable"}] = sighting{letter: l}
		}
	}
	ways := map[string][]sighting{} // for each queue a few that differ in where they lead
	kinds := map[string]bool{}
	for _, s := range seen {
		if s.repeats() {
			o.facts[fact{s.queue(), "returns"}] = s
			continue
		}
		next := onward[sighting{letter: s.letter, path: s.path}]
		if o.moved[s], o.facts[fact{s.queue(), "reached"}] = next != nil, s; next == nil {
			o.facts[fact{s.queue(), "rejected"}] = s
		} else if len(next) > 1 {
			o.facts[fact{s.queue(), "copied"}] = s
		}
		if slices.Sort(next); !kinds[fmt.Sprint(s.queue(), next, s.from() == "")] {
			kinds[fmt.Sprint(s.queue(), next, s.from() == "")], ways[s.queue()] = true, append(ways[s.queue()], s)
		}
	}
	for f, s := range maps.Clone(o.facts) {
		if f.what == "returns" {
			o.goRound(c, s)
		}
	}
	for _, queue := range queues {
		for _, way := range ways[queue] {
			o.try(c, file, way, timed)
		}
	}
	return o
}

// try gives a copy back, lets it expire and pushes it out, as far as its queue has such limits.
func (o observation) try(c *bareClient, file *definitions, way sighting, timed []string) {
	queue := way.queue()
	note := func(what string, happened bool) {
		if happened {
			o.facts[fact{queue, what}] = way
		}
	}
	gone := func(end ending) bool { return end.deliveries == 0 && end.onward == nil }
	hasTTL := slices.Contains(timed, queue)
	if hasTTL {
		c.leave(queue)
		note("expired", gone(c.lead(way, accept, func() { c.drain(queue); c.read(queue) })))
	} else {
		end := c.lead(way, giveBack, func() {})
		note("loops", end.deliveries >= enough)
		note("poison", end.deliveries < enough && end.onward == nil)
	}
	if way.from() == "" && timed != nil { // nobody reads any queue that has a TTL
		c.leave(timed...)
		end := c.lead(way, giveBack, func() { c.drain(timed...); c.rest(); c.read(timed...) })
		returned := slices.ContainsFunc(end.onward, func(s sighting) bool { return s.queue() == queue })
		note("never returns", end.deliveries < enough && !returned)
		note("vanishes", end.deliveries < enough && end.onward == nil)
	}
	switch file.setting(queue, "overflow") {
	case "drop-head":
		c.leave(queue)
		note("overflow", gone(c.lead(way, accept, func() { c.fill(queue); c.read(queue) })))
	case "reject-publish":
		c.leave(queue)
		refused := c.fill(queue)
		note("turned away", gone(c.lead(way, accept, func() { c.read(queue) })) && refused && way.from() != "")
	}
}

var headerInLabel = regexp.MustCompile(` ?\[(\w): "1"\]`)

// lettersFor draws random letters. It adds those that the lab says it sent, so that each finding can be shown.
func lettersFor(seed int, v *inspect.Variant, findings []inspect.Finding) (letters []letter) {
	d := diceOf(-seed)
	for _, x := range v.Exchanges {
		if x.Vhost != fmt.Sprint("s", seed) {
			continue
		}
		for range 16 {
			key := make([]string, oneOf(d, 0, 1, 1, 2, 2, 2, 3, 3, 4, 5))
			for i := range key {
				key[i] = oneOf(d, "a", "a", "b", "b", "z")
			}
			letters = append(letters, letter{x.Name, strings.Join(key, "."), oneOf(d, "", "g", "h", "gh")})
		}
		for label := range x.Routes {
			l := letter{exchange: x.Name, key: headerInLabel.ReplaceAllString(label, "")}
			for _, found := range headerInLabel.FindAllStringSubmatch(label, -1) {
				l.headers += found[1]
			}
			letters = append(letters, l)
		}
	}
	for _, f := range findings {
		if f.Kind == inspect.Unreachable {
			letters = append(letters, letter{key: f.Subject})
		}
	}
	for _, q := range v.Queues { // one that only dead letters reach needs a first message from somewhere
		bound := slices.ContainsFunc(v.Exchanges, func(x inspect.Exchange) bool { return strings.Contains(fmt.Sprint(x.Routes), q.Name) })
		if q.Vhost == fmt.Sprint("s", seed) && !bound {
			letters = append(letters, letter{key: q.Name})
		}
	}
	slices.SortFunc(letters, func(a, b letter) int { return strings.Compare(fmt.Sprintf("%q", a), fmt.Sprintf("%q", b)) })
	return slices.Compact(letters)
}

// verdict sets one vhost's findings beside an observation.
type verdict struct {
	t        *testing.T
	variant  *inspect.Variant
	findings []inspect.Finding
	counts   *tally
}

func (v verdict) found(subject string, kinds ...inspect.Kind) bool {
	return slices.ContainsFunc(v.findings, func(f inspect.Finding) bool { return f.Subject == subject && slices.Contains(kinds, f.Kind) })
}

func (v verdict) queue(name string) inspect.Queue {
	return v.variant.Queues[slices.IndexFunc(v.variant.Queues, func(q inspect.Queue) bool { return q.Name == name })]
}

// guessed reports whether the lab has said that it takes only dead letters to go the way that a copy was published.
func (v verdict) guessed(s sighting) bool {
	first := strings.Fields(s.path)[0]
	return slices.ContainsFunc(v.variant.Changed, func(said string) bool { return strings.Contains(said, "guessed that "+first+" gets only") })
}

func drops(o inspect.FateSummary) bool {
	for _, trip := range o.ByKey {
		if trip.End == topology.EndDropped {
			return true
		}
	}
	return o.End == topology.EndDropped
}

func (v verdict) checkLosses(o observation, file *definitions) {
	losing := []inspect.Kind{inspect.DeadLettersLost, inspect.Dropped}
	for f, s := range o.facts {
		var told, excused bool
		switch f.what {
		case "unroutable":
			told = v.found(f.subject, inspect.Unroutable)
			excused = slices.ContainsFunc(file.Queues, func(q object) bool { return file.setting(q["name"].(string), "dead-letter-exchange") == f.subject })
		case "rejected", "poison", "expired", "overflow":
			q := v.queue(f.subject)
			outcome := map[string]inspect.FateSummary{"rejected": q.Rejected, "poison": q.Poison, "expired": q.Expired, "overflow": q.Overflow}[f.what]
			told, excused = drops(outcome) && v.found(q.Name, losing...), v.guessed(s) || q.Role == "parking" && f.what == "rejected"
		case "turned away":
			told, excused = v.found(f.subject, inspect.Fills, inspect.Dropped), v.guessed(s)
		case "vanishes":
			told, excused = v.found(f.subject, losing...), v.guessed(s)
			for _, q := range file.Queues {
				told = told || file.setting(q["name"].(string), "message-ttl") != nil && v.found(q["name"].(string), losing...)
			}
		default:
			continue
		}
		switch {
		case told:
			v.counts.add("losses that are in a finding")
		case excused:
			v.counts.add("losses that go against a guess that the lab states")
		default:
			v.t.Errorf("no finding has this loss: %v, of %+v", f, s)
		}
	}
}

// shown reports whether a bare client saw what a finding says.
func (o observation) shown(f inspect.Finding, hasTTL bool) bool {
	saw := func(whats ...string) bool {
		return slices.ContainsFunc(whats, func(what string) bool { _, seen := o.facts[fact{f.Subject, what}]; return seen })
	}
	for words, whats := range map[string][]string{
		"leads to no queue": {"rejected"}, "does not exist": {"rejected"}, "is rejected": {"rejected"}, "is older than": {"expired"},
		"is the oldest": {"overflow"}, "put back": {"poison", "expired"}, "out of deliveries": {"poison", "expired"},
		"refuses the dead letters": {"turned away"}, "as a cycle": {"never returns", "expired", "poison", "overflow"},
		"enters 2": {"copied"}, "enters 3": {"copied"}, "enters 4": {"copied"}, "comes back to it": {"returns"},
		"is confirmed, and reaches no queue": {"unroutable"},
	} {
		if strings.Contains(f.Text, words) && !saw(whats...) {
			return false
		}
	}
	switch f.Kind {
	case inspect.Unreachable:
		for s := range o.moved {
			if s.queue() == f.Subject && s.letter != (letter{key: f.Subject}) {
				return false
			}
		}
	case inspect.Endless:
		return hasTTL || saw("loops") || !strings.Contains(f.Text, "with no end")
	case inspect.Refused, inspect.PolicyIgnored, inspect.Volatile, inspect.Deleted, inspect.Stuck: // these topologies have no cause for one
		return false
	}
	return true
}

func (v verdict) checkMended(before, after observation, whole bool) {
	for f, s := range after.facts {
		_, had := before.facts[f]
		_, existed := before.facts[fact{f.subject, "reached"}]
		isLoss := slices.Contains([]string{"unroutable", "poison", "expired", "overflow", "turned away"}, f.what) || existed && f.what == "rejected"
		if isLoss && !had && (s.path == "" || !v.guessed(s)) {
			v.t.Errorf("the mended file has a new loss: %v, of %+v", f, s)
		}
	}
	for s, moved := range after.moved {
		if before.moved[s] && !moved {
			v.t.Errorf("the mended file loses %+v", s)
		}
	}
	for _, f := range v.findings {
		s, still := after.facts[fact{f.Subject, "rejected"}]
		switch {
		case !f.FixTried || !whole:
		case still && f.Kind == inspect.DeadLettersLost && !strings.Contains(f.Text, "as a cycle") && !v.guessed(s):
			v.t.Errorf("the fix %q leaves %+v", f.Fix, s)
		default:
			v.counts.add("fixes in mended files")
		}
	}
	v.counts.add("mended files")
}

func TestRabbitMQAgreesWithABareClient(t *testing.T) {
	t.Parallel()
	launcher := testkit.Must(launch.New(launch.Options{Launcher: launch.Local}))(t)
	cluster := testkit.Must(launcher.Start(t.Context(), launch.Spec{Broker: rabbitmq.Broker(), Topology: drivers.Topology{Clusters: []int{1}}}))(t)
	t.Cleanup(func() { testkit.Check(t, cluster.Stop()) })
	server := cluster.Server()
	login := server.User + ":" + server.Password + "@"
	broker := warmRabbit{"amqp://" + login + server.Nodes.Addr(1, "amqp"), "http://" + login + server.Nodes.Addr(1, "management")}
	_, streamPort, _ := strings.Cut(server.Nodes.Addr(1, "stream"), ":")

	var counts tally
	for _, seeds := range seedsInBatches(10) {
		file := new(definitions)
		for _, seed := range seeds {
			file.randomVhost(seed)
		}
		out, printed, ended := inspectBatch(t, &counts, save(t, t.TempDir(), "all.json", jsonOf(t, file)), "--launcher", "attach",
			"--rabbitmq-url", broker.amqp, "--rabbitmq-management-url", "http://"+server.Nodes.Addr(1, "management"), "--rabbitmq-stream-port", streamPort)
		if !ended {
			continue
		}
		variant := topologyIn(t, out).Variants[0]
		var all sync.WaitGroup
		for _, seed := range seeds {
			all.Go(func() {
				t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) {
					broker.check(verdict{t: t, variant: variant, counts: &counts}, file, seed, out, printed)
				})
			})
		}
		all.Wait()
	}
	counts.report(t, "losses that are in a finding", "findings shown", "fixes in mended files")
}

func (r warmRabbit) check(v verdict, all *definitions, seed int, out, printed string) {
	t, vhost := v.t, fmt.Sprint("s", seed)
	v.findings = slices.DeleteFunc(slices.Clone(v.variant.Findings), func(f inspect.Finding) bool { return f.Vhost != vhost })
	file, letters := all.only(vhost, vhost), lettersFor(seed, v.variant, v.findings)
	defer func() {
		if t.Failed() {
			t.Logf("%s\n%s", jsonOf(t, file), jsonOf(t, v.findings))
		}
	}()
	before := r.observe(t, file, letters)
	v.checkLosses(before, file)
	for _, f := range v.findings {
		if v.counts.add(string(f.Level) + "s"); before.shown(f, file.setting(f.Subject, "message-ttl") != nil) {
			v.counts.add("findings shown")
		} else {
			t.Errorf("a bare client cannot show %s on %s: %s", f.Kind, f.Subject, f.Text)
		}
	}
	v.counts.add("topologies")
	if !slices.ContainsFunc(v.findings, func(f inspect.Finding) bool { return f.FixTried }) {
		return
	}
	name := "rabbitmq-" + vhost + ".json"
	var mended definitions
	testkit.Check(t, json.Unmarshal(testkit.Must(os.ReadFile(filepath.Join(out, "mended", name)))(t), &mended))
	v.checkMended(before, r.observe(t, mended.only(vhost, vhost+"-mended"), letters), strings.Contains(printed, name+" has the fixes"))
}
