package cli_test

import (
	"bytes"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kafka"
	"github.com/brokerlab/brokerlab/internal/base/yamlfile"
	"github.com/brokerlab/brokerlab/internal/language/catalogue"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
)

// These tests hold what users are given to the real drivers' checks: the catalogue, the docs and the schema.

// shipped lists the brokers of the program, with those that run only on request.
func shipped() []drivers.Broker { return append(brokers(), kafka.Broker()) }

func compiledSchema(t testing.TB) *jsonschema.Schema {
	t.Helper()
	data, err := scenario.Schema(shipped())
	if err != nil {
		t.Fatal(err)
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("scenario.json", document); err != nil {
		t.Fatal(err)
	}
	return compiler.MustCompile("scenario.json")
}

func fitsSchema(schema *jsonschema.Schema, text string) error {
	return schema.Validate(yamlfile.Parse("", []byte(text)).Root.Value())
}

func acceptedByBoth(t *testing.T, schema *jsonschema.Schema, name, text string) {
	t.Helper()
	if _, err := scenario.ParseRows(name, []byte(text), shipped()); err != nil {
		t.Error(err)
	} else if err := fitsSchema(schema, text); err != nil {
		t.Errorf("%s: %v", name, err)
	}
}

func wholeCatalogue(t testing.TB) []*scenario.Scenario {
	t.Helper()
	library, err := catalogue.Open(shipped())
	if err != nil {
		t.Fatal(err)
	}
	all, err := library.Select(catalogue.Selection{All: true})
	if err != nil {
		t.Fatal(err)
	}
	return all
}

// The library passes over a misspelt target, and Parse does not.
func TestCatalogueIsStrictlyValid(t *testing.T) {
	catalogue, schema := wholeCatalogue(t), compiledSchema(t)
	catalogue = slices.CompactFunc(catalogue, func(a, b *scenario.Scenario) bool { return a.FileID == b.FileID })
	for _, s := range catalogue {
		name := path.Join(s.Family, s.FileID+".yaml")
		acceptedByBoth(t, schema, name, s.Text)
		if s.FamilyTitle == s.Family {
			t.Errorf("%s is in a folder that is no family", name)
		}
	}
	onDisk, err := filepath.Glob("../../scenarios/*/*")
	if err != nil || len(onDisk) != len(catalogue) {
		t.Errorf("%d files, but %d scenarios in the catalogue: %v", len(onDisk), len(catalogue), err)
	}
}

func TestACopyOfTheCatalogueOpensInAProgramWithoutKafka(t *testing.T) {
	for _, s := range wholeCatalogue(t) {
		_, err := scenario.ParseRows(s.FileID, []byte(s.Text), brokers())
		if !slices.ContainsFunc(s.Targets, func(target string) bool { return !strings.HasPrefix(target, "kafka") }) {
			if err == nil || !strings.Contains(err.Error(), "this program has none of these targets") {
				t.Errorf("%s is for Kafka alone, and gave %v", s.ID, err)
			}
		} else if err != nil {
			t.Error(err)
		}
	}
}

func TestFixtureAndStarterAreValid(t *testing.T) {
	schema := compiledSchema(t)
	acceptedByBoth(t, schema, "fixture", readRepoFile(t, "internal/language/scenario/testdata/format-1/every-option.yaml"))
	text, err := scenario.Starter("123")
	if err != nil {
		t.Fatal(err)
	}
	acceptedByBoth(t, schema, "starter", text)
}

func TestSchemaRefusesWhatTheParserDoes(t *testing.T) {
	scenarioWith := func(step, key string) string {
		return "format: 1\nid: x\nobserve: {a: 1}\nsteps:\n  - queue: {name: q}\n" + step + key
	}
	schema := compiledSchema(t)
	acceptedByBoth(t, schema, "base", scenarioWith("", ""))
	for _, text := range []string{
		strings.Replace(scenarioWith("", ""), "format: 1\n", "", 1),
		scenarioWith("", "titel: x"),
		scenarioWith("", "targets: [nats-cor]"),
		scenarioWith("", "expect: [{status: error}]"),
		scenarioWith("", "beliefs: [{says: x}]"),
		scenarioWith("  - publish", ""),
		scenarioWith("  - publish: {count: 1}", ""),
		scenarioWith("  - publish: {topic: a, count: 0}", ""),
		scenarioWith("  - publish: {topic: a, cuont: 1}", ""),
		scenarioWith("  - request: {topic: a, confirm: none}", ""),
		scenarioWith("  - wait: 300", ""),
		scenarioWith("  - wait: {for: 1s, may_fail: true}", ""),
		scenarioWith("  - {wait: 1s, settle: {}}", ""),
		scenarioWith("  - consumer: {name: d, queue: q, on_message: {if: true, do: rejet}}", ""),
	} {
		if _, err := scenario.Parse("f", []byte(text), shipped()); err == nil || fitsSchema(schema, text) == nil {
			t.Errorf("the parser or the schema accepts:\n%s", text)
		}
	}
}

func readRepoFile(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("../..", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

var yamlBlock = regexp.MustCompile("(?s)```yaml\n(.*?)```")

// An example of the reference may leave out the keys that every file needs.
func TestExamplesInTheDocsAreValid(t *testing.T) {
	schema := compiledSchema(t)
	for _, name := range []string{"language.md", "tutorial.md"} {
		examples := yamlBlock.FindAllStringSubmatch(readRepoFile(t, "docs/"+name), -1)
		if len(examples) == 0 {
			t.Errorf("%s has no examples", name)
		}
		for _, example := range examples {
			text := example[1]
			for key, value := range map[string]string{"format": "1", "id": "example", "steps": "[settle]", "observe": "{nothing: 0}"} {
				if !strings.Contains("\n"+text, "\n"+key+":") {
					text += key + ": " + value + "\n"
				}
			}
			acceptedByBoth(t, schema, name+": "+strings.SplitN(text, "\n", 2)[0], text)
		}
	}
}

// keysOf lists the names of properties anywhere in a schema.
func keysOf(value any) []string {
	var keys []string
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			keys = append(keys, keysOf(item)...)
		}
	case map[string]any:
		properties, _ := value["properties"].(map[string]any)
		for name := range properties {
			keys = append(keys, name)
		}
		for _, item := range value {
			keys = append(keys, keysOf(item)...)
		}
	}
	return keys
}

func TestTheReferenceNamesEveryKey(t *testing.T) {
	data, err := scenario.Schema(shipped())
	if err != nil {
		t.Fatal(err)
	}
	keys, reference := keysOf(yamlfile.Parse("", data).Root.Value()), readRepoFile(t, "docs/language.md")
	if !slices.Contains(keys, "holds_if") {
		t.Fatalf("the schema has only %v", keys)
	}
	for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
		if !regexp.MustCompile("`\\{?" + key + "[`:]").MatchString(reference) {
			t.Errorf("docs/language.md does not name %s", key)
		}
	}
}

func BenchmarkReadCatalogue(b *testing.B) {
	for b.Loop() {
		b.ReportMetric(float64(len(wholeCatalogue(b))), "scenarios")
	}
}
