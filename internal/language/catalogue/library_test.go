package catalogue

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/language/judging"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
	"github.com/brokerlab/brokerlab/internal/language/scenario/scenariotest"
)

func withID(id, steps, rest string) []byte {
	return []byte(strings.Replace(scenariotest.File(steps, rest), "id: test", "id: "+id, 1))
}

var testCatalogue = fstest.MapFS{
	"cost/price.yaml":     {Data: withID("price", "", "tags: [cost]")},
	"pubsub/fan.yaml":     {Data: withID("fan", "", "tags: [basic]\ntargets: [nats]\nfixes: typo")},
	"sharing/typo.yaml":   {Data: withID("typo", "", "tags: [basic, trap]\nexpect: [{targets: [nats, rabbitmq], facts: {total: 1}}]")},
	"sharing/burst.yaml":  {Data: withID("burst", "  - queue: {name: r, only: [nats, rabbitmq]}\n  - consumer: {name: d, queue: r}", "")},
	"streams/tuned.yaml":  {Data: withID("tuned", "  - queue: {name: r, native: {nats: {a: 1}}}\n  - settle: {only: nats}", "versions: {nats: 2.10.0}")},
	"streams/forked.yaml": {Data: withID("forked", "  - settle: {as: s, only: [nats, rabbitmq]}\n  - await: target == 'x' || step('s').ok", "")},
}

func testLibrary(t *testing.T, brokers ...drivers.Broker) *Library {
	t.Helper()
	library, err := open(testCatalogue, brokers)
	if err != nil {
		t.Fatal(err)
	}
	return library
}

// summary gives each scenario's id and number of targets, or the error.
func summary(all []*scenario.Scenario, err error) string {
	if err != nil {
		return err.Error()
	}
	var parts []string
	for _, s := range all {
		parts = append(parts, fmt.Sprint(s.ID, ":", len(s.Targets)))
	}
	return strings.Join(parts, " ")
}

func TestSelect(t *testing.T) {
	t.Chdir(t.TempDir())
	for path, data := range map[string][]byte{
		"my files/one.YML":         withID("one", "", ""),
		"my files/deep/two.yaml":   withID("two", "", "tags: [cost]"),
		"my files/.hidden.yaml":    []byte("{"),
		"my files/.git/three.yaml": []byte("{"),
		"my files/notes.txt":       []byte("{"),
		"typo/copy.yaml":           withID("typo", "", "targets: nats"),
		"bad/a.yaml":               withID("one", "  - wait: 1", ""),
		"bad/b.yaml":               withID("one", "", ""),
		"empty/notes.txt":          nil,
	} {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	library := testLibrary(t, scenariotest.Brokers...)
	list := func(words ...string) []string { return words }
	for _, c := range []struct {
		selection Selection
		want      string
	}{
		{Selection{Targets: list("rabbitmq")}, "burst:2 typo:2 forked:2 tuned:2"},
		{Selection{}, "burst:4 typo:4 fan:2 forked:4 tuned:4"},
		{Selection{All: true}, "burst:4 typo:4 fan:2 forked:4 tuned:4 price:4"},
		{Selection{Tags: list("cost", "trap")}, "typo:4 price:4"},
		{Selection{Names: list("my files", "price", "./my files/one.YML", "typo", "price")}, "typo:4 price:4 one:4 two:4"},
		{Selection{Names: list("./typo")}, "typo:2"},
		{Selection{Names: list("./typo", "typo")}, `typo/copy.yaml:2:5: the catalogue's "typo" is selected too; give this scenario an id of its own`},
		{Selection{Tags: list("basci")}, `no selected scenario has the tag "basci"; did you mean "basic"?`},
		{Selection{Names: list("fan"), Targets: list("rabbitmq-quorum")}, "no selected scenario runs on rabbitmq-quorum; they run on nats-core, nats-jetstream"},
		{Selection{Names: list("tpyo", "gone\x1b.yaml", "empty", "bad"), Targets: list("nat")}, `no scenario, file or folder "tpyo"; did you mean "typo"?
no file or folder "gone\x1b.yaml"
the folder "empty" holds no .yaml or .yml file
bad/a.yaml:6:11: wait needs a unit; write 1ms or 1s
bad/b.yaml:2:5: the id "one" is also that of bad/a.yaml; give each scenario its own
no target "nat"; did you mean "nats"?`},
	} {
		if diff := cmp.Diff(c.want, summary(library.Select(c.selection))); diff != "" {
			t.Errorf("%+v (-want +got):\n%s", c.selection, diff)
		}
	}
}

func TestCatalogueServesAnotherProgramsBroker(t *testing.T) {
	redis := drivers.Broker{Name: "redis", Driver: scenariotest.Vetter{}, Targets: []drivers.Target{{Name: "redis-stream"}}}
	for name, library := range map[string]*Library{
		"alone":  testLibrary(t, redis),
		"beside": testLibrary(t, scenariotest.Brokers[0], scenariotest.Brokers[1], redis),
	} {
		all, err := library.Select(Selection{Targets: []string{"redis"}})
		if got, want := summary(all, err), "burst:1 typo:1 forked:1 tuned:1"; got != want {
			t.Fatalf("%s: got %s, want %s", name, got, want)
		}
		if got := all[1].Judge("redis-stream", "7.0.0", facts.Observation{Status: facts.Observed}).Verdict; got != judging.NoExpectation {
			t.Errorf("%s: the verdict is %s", name, got)
		}
		for _, s := range all {
			if skipped := s.Skips["redis-stream"] != ""; skipped != (s.ID != "typo") {
				t.Errorf("%s: %s is skipped: %t", name, s.ID, skipped)
			}
		}
	}
}

func TestABrokerOnRequestIsTakenOnlyWhenAskedFor(t *testing.T) {
	heavy := drivers.Broker{Name: "heavy", OnRequest: true, Targets: []drivers.Target{{Name: "heavy-a"}, {Name: "heavy-b"}}}
	files := fstest.MapFS{
		"sharing/any.yaml":   {Data: withID("any", "", "")},
		"sharing/its.yaml":   {Data: withID("its", "", "targets: heavy-a\ntags: [own]")},
		"sharing/other.yaml": {Data: withID("other", "", "targets: nats")},
	}
	list := func(words ...string) []string { return words }
	both := append(slices.Clone(scenariotest.Brokers), heavy)
	for _, c := range []struct {
		brokers   []drivers.Broker
		selection Selection
		requested []string
		want      string
	}{
		{both, Selection{}, nil, "any:4 other:2 [heavy]"},
		{both, Selection{All: true}, list("nats"), "any:4 other:2 [heavy]"},
		{both, Selection{}, list("heavy"), "any:6 its:1 other:2 []"},
		{both, Selection{}, list("heavy-b"), "any:6 its:1 other:2 []"},
		{both, Selection{Targets: list("all")}, nil, "any:6 its:1 other:2 []"},
		{both, Selection{Targets: list("heavy-b")}, nil, "any:1 []"},
		{both, Selection{Targets: list("nats")}, list("heavy"), "any:2 other:2 []"},
		{both, Selection{Names: list("any")}, nil, "any:4 [heavy]"},
		{both, Selection{Names: list("other")}, nil, "other:2 []"},
		{both, Selection{Names: list("any", "its")}, nil, "any:6 its:1 []"},
		{both, Selection{Tags: list("own")}, nil, "the selected scenarios are all for brokers that run only on request; add --target heavy []"},
		{both, Selection{Targets: list("log")}, nil, "no target of this program is of the kind log []"},
		{[]drivers.Broker{heavy}, Selection{}, nil, "any:2 its:1 []"},
	} {
		library, err := open(files, c.brokers)
		if err != nil {
			t.Fatal(err)
		}
		all, notAsked, err := library.Ask(c.selection, c.requested)
		if got := fmt.Sprint(summary(all, err), " ", notAsked.Brokers()); got != c.want {
			t.Errorf("%+v with %v: got %s, want %s", c.selection, c.requested, got, c.want)
		}
	}
}

func TestCatalogueMistakesAreNotPassedOver(t *testing.T) {
	library, err := open(fstest.MapFS{
		"sharing/first.yaml":  {Data: withID("first", "  - queue: {name: r, only: nats}\n  - fetch: {name: f, queue: r}", "expect: [{targets: rabbitmq}]")},
		"sharing/second.yaml": {Data: withID("second", "", "fixes: frist")},
		"sharing/third.yaml":  {Data: withID("other", "", "")},
	}, scenariotest.Brokers)
	if err != nil {
		t.Fatal(err)
	}
	_, err = library.Select(Selection{})
	for _, want := range []string{
		`scenarios/sharing/first.yaml:7:29: on rabbitmq-classic, rabbitmq-quorum: queue "r"`,
		`scenarios/sharing/second.yaml:8:8: no scenario "frist" in the catalogue; did you mean "first"?`,
		`scenarios/sharing/third.yaml:2:5: in the catalogue, the id must be the file's name, "third"`,
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
