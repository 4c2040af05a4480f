package scenario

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
	"github.com/brokerlab/brokerlab/drivers/nats"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq"
	"github.com/brokerlab/brokerlab/internal/yamlfile"
)

// These tests hold what users are given to the real drivers' checks: the catalogue, the docs and the schema.

var realBrokers = []drivers.Broker{nats.Broker(), rabbitmq.Broker()}

func compiledSchema(t testing.TB, brokers []drivers.Broker) *jsonschema.Schema {
	t.Helper()
	data, err := Schema(brokers)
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

func validate(schema *jsonschema.Schema, text string) error {
	return schema.Validate(yamlfile.Parse("", []byte(text)).Root.Value())
}

func acceptedByBoth(t *testing.T, schema *jsonschema.Schema, name, text string) {
	t.Helper()
	if _, err := Parse(name, []byte(text), realBrokers); err != nil {
		t.Error(err)
	} else if err := validate(schema, text); err != nil {
		t.Errorf("%s: %v", name, err)
	}
}

func wholeCatalogue(t testing.TB) []*Scenario {
	t.Helper()
	library, err := NewLibrary(realBrokers)
	if err != nil {
		t.Fatal(err)
	}
	all, err := library.Select(Selection{All: true})
	if err != nil {
		t.Fatal(err)
	}
	return all
}

// The library passes over a misspelt target, and Parse does not.
func TestCatalogueIsStrictlyValid(t *testing.T) {
	catalogue, schema := wholeCatalogue(t), compiledSchema(t, realBrokers)
	for _, s := range catalogue {
		name := path.Join(s.Family, s.ID+".yaml")
		acceptedByBoth(t, schema, name, s.Text)
		if rank(s.Family) == len(families) {
			t.Errorf("%s is in a folder that is no family", name)
		}
	}
	onDisk, err := scenarioFiles("../../scenarios", nil)
	if err != nil || len(onDisk) != len(catalogue) {
		t.Errorf("%d files, but %d scenarios in the catalogue: %v", len(onDisk), len(catalogue), err)
	}
}

func TestFixtureAndStarterAreValid(t *testing.T) {
	schema := compiledSchema(t, realBrokers)
	acceptedByBoth(t, schema, "fixture", fixture(t))
	text, err := Starter("123")
	if err != nil {
		t.Fatal(err)
	}
	acceptedByBoth(t, schema, "starter", text)
}

func TestSchemaRefusesWhatTheParserDoes(t *testing.T) {
	schema := compiledSchema(t, testBrokers)
	for _, text := range []string{
		strings.Replace(file("", ""), "format: 1\n", "", 1),
		file("", "titel: x"),
		file("", "targets: [nats-cor]"),
		file("", "expect: [{status: error}]"),
		file("", "beliefs: [{says: x}]"),
		file("  - publish", ""),
		file("  - publish: {count: 1}", ""),
		file("  - publish: {topic: a, count: 0}", ""),
		file("  - publish: {topic: a, cuont: 1}", ""),
		file("  - request: {topic: a, confirm: none}", ""),
		file("  - wait: 300", ""),
		file("  - wait: {for: 1s, may_fail: true}", ""),
		file("  - {wait: 1s, crash: c}", ""),
		file("  - consumer: {name: d, queue: q, on_message: {if: true, do: rejet}}", ""),
	} {
		if _, err := Parse("f", []byte(text), testBrokers); err == nil || validate(schema, text) == nil {
			t.Errorf("the parser or the schema accepts:\n%s", text)
		}
	}
}

func readDoc(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("../../docs", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

var yamlBlock = regexp.MustCompile("(?s)```yaml\n(.*?)```")

// An example of the reference may leave out the keys that every file needs.
func TestExamplesInTheDocsAreValid(t *testing.T) {
	schema := compiledSchema(t, realBrokers)
	for _, name := range []string{"language.md", "tutorial.md"} {
		examples := yamlBlock.FindAllStringSubmatch(readDoc(t, name), -1)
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
			keys = including(keys, keysOf(item)...)
		}
	case map[string]any:
		properties, _ := value["properties"].(map[string]any)
		for name := range properties {
			keys = including(keys, name)
		}
		for _, item := range value {
			keys = including(keys, keysOf(item)...)
		}
	}
	return keys
}

func TestTheReferenceNamesEveryKey(t *testing.T) {
	data, err := Schema(realBrokers)
	if err != nil {
		t.Fatal(err)
	}
	keys, reference := keysOf(yamlfile.Parse("", data).Root.Value()), readDoc(t, "language.md")
	if !slices.Contains(keys, "holds_if") {
		t.Fatalf("the schema has only %v", keys)
	}
	for _, key := range keys {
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
