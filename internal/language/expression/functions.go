package expression

import (
	"fmt"
	"reflect"

	"github.com/Masterminds/semver/v3"

	"github.com/brokerlab/brokerlab/internal/evidence/account"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/evidence/work"
)

// function is one of brokerlab's own functions. It has either do, or names and a way to read.
type function struct {
	usage     string
	signature any // a pointer to a func type, for the type check
	do        action

	names    []noun // what each argument names; the last repeats
	read     func(facts.History, []subject) any
	try      reading       // in place of read
	counter  facts.Counter // that it needs
	lastRead bool          // it needs the last read of its queues, or with none named of all
	bodies   bool          // at the end, it needs the last read of its queues with their bodies
}

// subject is an argument that names something in the scenario.
type subject struct {
	name string
	is   noun
}

var (
	readers = []noun{aConsumer | aQueue}
	clients = []noun{aConsumer | aQueue | aLabel}

	numbersOf = new(func(string, ...string) []int)
	figureOf  = new(func(string, ...string) float64)
)

var functions = map[string]function{
	"received": {usage: `received("NAME", ...)`, signature: numbersOf, names: readers, read: numbers(facts.Delivered)},
	"acked":    {usage: `acked("NAME", ...)`, signature: numbersOf, names: readers, read: numbers(facts.Acked)},
	"requeued": {usage: `requeued("NAME", ...)`, signature: numbersOf, names: readers, read: numbers(facts.Requeued)},
	"rejected": {usage: `rejected("NAME", ...)`, signature: numbersOf, names: readers, read: numbers(facts.Rejected)},
	"finished": {usage: `finished("NAME", ...)`, signature: numbersOf, names: readers, read: finished},
	"deliveries": {
		usage: `deliveries("NAME", ...)`, signature: new(func(string, ...string) []Delivery), names: readers, read: deliveries,
	},
	"disconnects": {
		usage: `disconnects("NAME", ...)`, signature: new(func(string, ...string) []disconnect), names: clients, read: disconnects,
	},
	"sent":    {usage: `sent("OUTCOME", "LABEL", ...)`, signature: new(func(...string) []int), names: []noun{anOutcome, aLabel}, read: sent},
	"replies": {usage: `replies("LABEL", ...)`, signature: new(func(...string) []reply), names: []noun{aLabel}, read: replies},
	"step":    {usage: `step("LABEL")`, signature: new(func(string) step), names: []noun{aLabel}, read: stepOf},

	"stored": counter(facts.StoredCounter, `stored("QUEUE")`, new(func(string) int)),
	"exists": counter(facts.ExistsCounter, `exists("QUEUE")`, new(func(string) bool)),
	"memory": counter(facts.MemoryCounter, `memory()`, new(func() int)),

	"spread": {
		usage: `spread("QUEUE", ...)`, signature: new(func(string, ...string) string), names: []noun{aQueue | aConsumer | queueFirst}, read: spread,
	},
	"fate": {
		usage: `fate("QUEUE", ...)`, signature: new(func(...string) fates[int]), names: []noun{aQueue | madeByAPI}, lastRead: true,
		try: fatesBy(func(list []int) int { return len(list) }),
	},
	"fates": {
		usage: `fates("QUEUE", ...)`, signature: new(func(...string) fates[[]int]), names: []noun{aQueue | madeByAPI}, lastRead: true,
		try: fatesBy(func(list []int) []int { return list }),
	},
	"journey": {usage: `journey(NUMBER)`, signature: new(func(any) []account.Entry), do: journey, lastRead: true},
	"damaged": {usage: `damaged("NAME", ...)`, signature: numbersOf, names: []noun{aConsumer | aQueue | madeByAPI}, try: damaged, bodies: true},

	"latency":    {usage: `latency("NAME", ...)`, signature: new(func(string, ...string) latency), names: readers, read: latencyOf},
	"throughput": {usage: `throughput("NAME", ...)`, signature: figureOf, names: clients, read: throughput},
	"drainRate":  {usage: `drainRate("NAME", ...)`, signature: figureOf, names: readers, read: drainRate},
	"outage":     {usage: `outage("NAME", ...)`, signature: figureOf, names: clients, read: outageOf},

	"work":        {usage: `work("APP")`, signature: new(func(string) work.Report), names: []noun{aConsumer}, try: workOf},
	"attached":    {usage: `attached("NAME", ...)`, signature: new(func(string, ...string) int), names: readers, read: attached},
	"restarts":    {usage: `restarts("NAME", ...)`, signature: new(func(string, ...string) int), names: readers, read: restarts},
	"mostUnacked": {usage: `mostUnacked("NAME", ...)`, signature: new(func(string, ...string) int), names: readers, read: mostUnacked},

	"increasing": {usage: `increasing(LIST)`, signature: new(func(any) bool), do: increasing},
	"counts":     {usage: `counts(LIST)`, signature: new(func(any) any), do: counts},
	"without":    {usage: `without(LIST, OTHERS)`, signature: new(func(any, any) []any), do: without},
	"versionIs":  {usage: `versionIs(">=4.0")`, signature: new(func(string) bool), do: versionIs},
}

func (f function) takes(arguments int) bool {
	signature := reflect.TypeOf(f.signature).Elem()
	return arguments == signature.NumIn() || signature.IsVariadic() && arguments >= signature.NumIn()-1
}

func (f function) wants(argument int) noun { return f.names[min(argument, len(f.names)-1)] }

// call checks names again, as an expression may have worked them out.
func (f function) call(e *evaluation, args []any) (any, error) {
	if f.do != nil {
		return f.do(e, args)
	}
	subjects, key := make([]subject, len(args)), f.usage
	for i, arg := range args {
		name, ok := arg.(string)
		if !ok {
			return nil, e.needed("a name", arg)
		}
		is, err := e.scope.meaning(name, f.wants(i))
		if err != nil {
			return nil, err
		}
		subjects[i], key = subject{name, is}, key+"\x00"+name
	}
	return e.remember(key, func() (any, error) {
		if f.try != nil {
			return f.try(e, subjects)
		}
		return f.read(e.History, subjects), nil
	})
}

// counter is a function that gives the latest reading of a counter, or null.
func counter(which facts.Counter, usage string, signature any) function {
	read := func(h facts.History, queue []subject) any {
		var latest *facts.Event
		for event := range h.All() {
			if event.Kind == facts.Counted && h.Text(event.Actor) == string(which) && (len(queue) == 0 || h.Text(event.Queue) == queue[0].name) {
				latest = event
			}
		}
		switch {
		case latest == nil || latest.Unknown():
			return nil
		case which == facts.ExistsCounter:
			return latest.Value != 0
		}
		return int(latest.Value)
	}
	return function{usage: usage, signature: signature, names: []noun{aQueue | madeByAPI}, read: read, counter: which}
}

func versionIs(e *evaluation, args []any) (any, error) {
	written, ok := args[0].(string)
	if !ok {
		return nil, e.needed("a range of versions", args[0])
	}
	wanted, err := semver.NewConstraint(written)
	if err != nil {
		return nil, err
	}
	version, err := semver.NewVersion(e.Version)
	if err != nil {
		return nil, fmt.Errorf("version %q: %w", e.Version, err)
	}
	// A release candidate behaves as its release does.
	return wanted.Check(semver.New(version.Major(), version.Minor(), version.Patch(), "", "")), nil
}
