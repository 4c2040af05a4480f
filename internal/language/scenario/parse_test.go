package scenario

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/Masterminds/semver/v3"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/language/expression"
	"github.com/brokerlab/brokerlab/internal/language/judging"
)

var bySource = cmp.Options{
	cmp.Comparer(func(a, b *expression.Expr) bool { return a == b || a != nil && b != nil && a.Source == b.Source }),
	cmp.Comparer(func(a, b *semver.Constraints) bool { return fmt.Sprint(a) == fmt.Sprint(b) }),
	cmpopts.IgnoreUnexported(Scenario{}),
}

func source(text string) *expression.Expr { return &expression.Expr{Source: text} }

func fixture(t testing.TB) string {
	t.Helper()
	data, err := os.ReadFile("testdata/format-1/every-option.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func operations(steps []Step) []Operation {
	var all []Operation
	for _, step := range steps {
		all = append(all, step.Do)
	}
	return all
}

func TestFormat1Keys(t *testing.T) {
	want := &Scenario{
		ID: "every-option", FileID: "every-option", Timed: true, Title: "Every step and option of format 1", Question: "Does a later release still read them?",
		Tags: []string{"fixture", "cluster"}, Fixes: "worker-crash", Sources: []string{"https://example.com/report#1"},
		Targets: []string{"nats-core", "nats-jetstream", "rabbitmq-quorum"},
		Path:    "test.yaml", Text: fixture(t),
		Hash:       "d84426e188bc7b3c", // baselines hold hashes, so this one must never change
		Timeout:    2 * time.Minute,
		Topology:   drivers.Topology{Clusters: []int{3, 1}, Leaves: []int{1}, Late: []int{3}},
		Versions:   map[string]string{"nats": "2.10.27"},
		Settings:   map[string]drivers.Native{"nats": {"max_payload": int64(2048)}},
		Rules:      judging.Rules{Rounds: 2},
		Guarantees: map[string]string{"nats-core": "none", "nats-jetstream": "on disk"},
		Observe:    []Named{{"lost", source(`fate("orders").lost`)}, {"died", source(`step("died").ok`)}},
		Measure:    []Named{{"kib", source("bytes / 1024")}},
	}
	if diff := cmp.Diff(want, mustParse(t, fixture(t)), bySource, cmpopts.IgnoreFields(Scenario{}, "Steps", "Written"), cmpopts.IgnoreFields(judging.Rules{}, "Expect", "Beliefs", "HarmIf", "Answer", "FactNames")); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if got := mustParse(t, fixture(t)).HistoryHashesFor("nats-core"); !slices.Contains(got, "afc3dd3ff871dbd4") {
		t.Errorf("the hash that saved histories hold is not among %v", got)
	}
}

func TestFormat1Steps(t *testing.T) {
	orders := drivers.Queue{
		Name: "orders", Topics: []string{"orders.*", "late.>"}, Exclusive: true, AutoDelete: true, Expires: time.Minute,
		TTL: new(time.Duration(0)), MaxLength: new(int64(10)), MaxBytes: new(int64(4096)), Overflow: drivers.RejectNew,
		DeliveryLimit: new(int64(3)), DeadLetter: "dead", AckTimeout: 500 * time.Millisecond, MaxPriority: new(int64(5)),
		SingleActive: true, Shards: 2, Replicas: 3, Node: 1,
		Native: drivers.Native{"stream": map[string]any{"retention": "interest"}},
	}
	again := orders
	again.MaxLength = new(int64(11))
	acking := func(c drivers.Consumer) Consumer {
		return Consumer{Consumer: c, Names: []string{c.Name}, OnMessage: []Action{{Verb: Ack}}}
	}
	want := []Operation{
		Queue{orders},
		Queue{drivers.Queue{Name: "dead", Durable: true}},
		Queue{again},
		Consumer{
			Consumer: drivers.Consumer{
				Name: "worker", Queue: "orders", Prefetch: 4, StopAfter: 20, Priority: new(int64(-1)),
				From: &drivers.Start{Kind: drivers.FromTime}, NoFlush: true, Node: 2,
				Uses: drivers.Uses{Requeue: true, DelayedRequeue: true, Reject: true, Reply: true, Republish: []string{"retry.{n}"}},
			},
			Names: []string{"worker-1", "worker-2"}, FromLabel: "again", Work: time.Millisecond,
			OnMessage: []Action{
				{Verb: Ack}, {Verb: Hold}, {Verb: Requeue}, {Verb: Requeue, Delay: time.Second}, {Verb: Reply},
				{Verb: Reply, Body: new("")}, {Verb: Republish, Topic: "retry.{n}"},
				{If: source("attempt < 3"), Then: &Action{Verb: Reject}, Else: &Action{Verb: Block}},
			},
		},
		acking(drivers.Consumer{Name: "listener", Topics: []string{"orders.created"}, AutoAck: true}),
		acking(drivers.Consumer{Name: "stray", Queue: "Orders", Undeclared: true, From: &drivers.Start{Kind: drivers.FromFirst}}),
		acking(drivers.Consumer{Name: "by-number", Queue: "orders", From: &drivers.Start{Kind: drivers.FromMessage, Value: 2}}),
		acking(drivers.Consumer{Name: "by-offset", Queue: "orders", From: &drivers.Start{Kind: drivers.FromOffset}}),
		Publish{
			Publishing: drivers.Publishing{
				Topic: "orders.{n}", TTL: new(2 * time.Second), Priority: new(int64(9)), Confirm: drivers.ConfirmBatch, HasID: true, Node: 1,
			},
			Count: 100, ID: "order-{n}", Rate: 50, Background: true, Timeout: 3 * time.Second,
			Headers: map[string]any{"text": "#{n}", "whole": int64(1), "part": 1.5, "flag": true},
		},
		Publish{
			Publishing: drivers.Publishing{Topic: "orders.created", Persistent: true, Confirm: drivers.ConfirmEach},
			Request:    true, Count: 1, Size: 16, Timeout: time.Second,
		},
		Fetch{drivers.Consumer{Name: "once", Queue: "dead", Node: 1}, 2, []Action{{Verb: Hold}}},
		Fetch{drivers.Consumer{Name: "once", Queue: "elsewhere", Undeclared: true}, 1, []Action{{Verb: Ack}}},
		Await{Until: source(`len(received("worker")) > 0`)},
		Await{source(`stored("dead") > 0`), time.Second},
		Wait{10 * time.Millisecond},
		Settle{},
		Record{[]Named{{"so_far", source(`len(acked("worker-1"))`)}}},
		Record{[]Named{{"bytes", source("memory()")}}},
		Crash{Name: "worker-1"},
		Stop{"worker", Unsubscribe},
		Stop{"listener", Drain},
		API{
			drivers.Call{Subject: "$JS.API.STREAM.INFO.orders", Body: []byte(`{"subjects_filter":">"}`)},
			source("reply.state.messages > 0"), time.Second,
		},
		Fault{Kind: "kill", LeaderOf: "orders"}, Fault{Kind: "restart"}, Fault{Kind: "pause", Nodes: []int{2}}, Fault{Kind: "resume"},
		Fault{Kind: "partition", Nodes: []int{1}}, Fault{Kind: "heal"}, Fault{Kind: "join", Nodes: []int{3}},
		Fault{Kind: "upgrade", Nodes: []int{1}, To: "2.11.17"},
		Stop{"load", Drain},
	}
	steps := mustParse(t, fixture(t)).StepsFor("nats-jetstream")
	if diff := cmp.Diff(want, operations(steps), bySource); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if got := steps[2]; got.Word != "queue" || got.Label != "again" || !got.MayFail || got.Line != 41 {
		t.Errorf("the third step is %+v", got)
	}
}

func TestNativeOfATargetLiesOverItsBrokers(t *testing.T) {
	s := mustParse(t, fixture(t))
	for target, want := range map[string]drivers.Native{
		"nats-core":       nil,
		"rabbitmq-quorum": {"arguments": map[string]any{"x-one": int64(1), "x-two": nil}},
	} {
		if diff := cmp.Diff(want, s.StepsFor(target)[0].Do.(Queue).Native); diff != "" {
			t.Errorf("%s (-want +got):\n%s", target, diff)
		}
	}
}

func TestDefaults(t *testing.T) {
	s := mustParse(t, file("", ""))
	if s.Title != "test" || s.Timeout != time.Minute || s.Topology.Size() != 1 || len(s.Targets) != 4 {
		t.Errorf("got %+v", s)
	}
}

func TestNamesMayDifferByTarget(t *testing.T) {
	s := mustParse(t, file(`
  - consumer: {name: d, queue: q, prefetch: 1, only: nats}
  - consumer: {name: d, queue: q, prefetch: 2, only: rabbitmq}
  - settle: {as: extra, only: nats-core}
  - await: 'target != "nats-core" || step("extra").ok'
  - crash: d`, ""))
	for target, want := range map[string]int{"nats-jetstream": 1, "rabbitmq-quorum": 2} {
		steps := s.StepsFor(target)
		if got := steps[2].Do.(Consumer).Prefetch; got != want || len(steps) != 5 {
			t.Errorf("%s: %d steps, with prefetch %d", target, len(steps), got)
		}
	}
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	clean := strings.Replace(fixture(t), "Every step", "Каждый шаг, 每一步", 1)
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "BOM": "\ufeff" + clean, "UTF-16": wide,
	} {
		if diff := cmp.Diff(mustParse(t, clean), mustParse(t, text), bySource); diff != "" {
			t.Errorf("%s (-clean +got):\n%s", name, diff)
		}
	}
}

func TestHash(t *testing.T) {
	const steps = "  - publish: {topic: a, count: 2}\n  - crash: {name: c, as: x}\n  - settle\n  - await: 1 < 2 && true"
	base := file(steps, "")
	edit := func(old, edited string) string { return strings.Replace(base, old, edited, 1) }
	same := map[string]string{
		"comments and markers": "---\n# note\n" + base + "...\n",
		"key order and layout": edit("{topic: a, count: 2}", "\n      count: 2\n      topic: 'a'"),
		"anchors":              strings.Replace(edit("[a]", "[&t a]"), "topic: a", "topic: *t", 1),
		"short form":           edit("{name: c, as: x}", "c\n    as: x"),
		"empty options":        edit("- settle", "- settle: {}"),
		"a wrapped expression": edit("1 < 2 && true", "|\n      1 < 2\n        && true"),
		"all that only describes or judges": edit("id: test", "id: other") + `title: T
tags: [t]
targets: [nats]
timeout: 5s
measure: {m: 1}
answer: A
expect: [{facts: {total: 1}}]
beliefs: [{says: S, holds_if: true}]`,
	}
	differs := map[string]string{
		"an option": edit("count: 2", "count: 3"),
		"only":      edit("- settle", "- settle: {only: nats}"),
		"native":    edit("count: 2", "count: 2, native: {nats: {a: 1}}"),
		"order":     edit("  - settle\n  - await: 1 < 2 && true", "  - await: 1 < 2 && true\n  - settle"),
		"observe":   edit("len(got)", "len(got) + 1"),
		"nodes":     base + "nodes: 3",
		"topology":  base + "topology: {leaves: [1]}",
		"versions":  base + "versions: {nats: 2.10.0}",
		"settings":  base + "settings: {nats: {a: 1}}",
	}
	want := mustParse(t, base).Hash
	for name, text := range same {
		if mustParse(t, text).Hash != want {
			t.Errorf("the hash changes with %s", name)
		}
	}
	for name, text := range differs {
		if mustParse(t, text).Hash == want {
			t.Errorf("the hash misses %s", name)
		}
	}
}
