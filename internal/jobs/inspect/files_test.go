package inspect_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq"
	"github.com/brokerlab/brokerlab/internal/language/teamfiles"
)

func TestABadFileIsNamedWithItsPlaceAndCause(t *testing.T) {
	t.Parallel()
	many := `{"queues": [` + strings.Repeat(`{"name": "q"},`, 5000) + `{"name": "q"}]}`
	for text, want := range map[string]string{
		``: "bad.json:1:1: this is not JSON",
		"{\"queues\": [\n  {\"name\": \"a\"},\n]}":                                                    "bad.json:3:1: this is not JSON",
		"{\"queues\": [\n  {\"name\": 7}]}":                                                           "bad.json:2:12: queues.name must be text, not a JSON number",
		`{"queues": {"name": "a"}}`:                                                                   "queues must be a list",
		`{"queues": [{"name": "a"}, {"durable": true}]}`:                                              "entry 2 of queues has no name",
		`{"queues": [{"name": "a", "durable": "yes"}]}`:                                               `must be true or false, and one is "yes"`,
		`{"queues": [{"name": "a", "arguments": "` + secret + `"}]}`:                                  "must be objects",
		`{"queues": [{"name": "` + strings.Repeat("a", 256) + `"}]}`:                                  "longer than the limit of 255 bytes",
		`{"users": [{"name": "a", "password": "` + secret + `"}]}`:                                    "there is no queue, exchange, binding or policy to load",
		`{"name": "left-pad", "version": "1"}`:                                                        "has none of the keys",
		`{"subjects": ["a"]}`:                                                                         "a stream with no name",
		`[{"name": "A", "subjects": ["a"]}, 7]`:                                                       "entry 2 of the file is not the configuration",
		`[{"name": "X", "subjects": ["x"]}, {"name": "Y", "subjects": ["y"]}, {"durable_name": "w"}]`: `could be on the stream "X" or "Y"`,
		many: "past the limit of 5000 queues",
	} {
		code, printed := lab(t, "inspect", save(t, t.TempDir(), "bad.json", text))
		if code != 2 || !strings.Contains(printed, want) || !strings.Contains(printed, "bad.json") || strings.Contains(printed, secret) {
			t.Errorf("%.60s: exit %d, want 2 and %q:\n%s", text, code, want, printed)
		}
	}
}

func TestAWrongCallStartsNoBroker(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	stream := save(t, dir, "stream.json", `{"name": "A", "subjects": ["a"]}`)
	mine := save(t, dir, "scenarios/inspect-nats.json", "mine")
	for want, args := range map[string][]string{
		`did you mean "dropped"`:   {stream, "--fail-on", "droped"},
		"choose from rabbitmq-quo": {stream, "--as", "kafka"},
		"nothing to convert":       {stream, "--as", "rabbitmq-quorum"},
		"no such file or folder":   {filepath.Join(dir, "gone.json")},
		"no JSON or YAML there":    {t.TempDir()},
		"is not the lab's":         {stream, "--out", dir},
	} {
		if code, printed := lab(t, append([]string{"inspect"}, args...)...); code != 2 || !strings.Contains(printed, want) {
			t.Errorf("%v: exit %d, want 2 and %q:\n%s", args, code, want, printed)
		}
	}
	if read(t, mine) != "mine" {
		t.Error("a file of the user's was replaced")
	}
}

func layoutOf(t *testing.T, texts ...string) string {
	t.Helper()
	dir := t.TempDir()
	for i, text := range texts {
		save(t, dir, string(rune('a'+i))+".json", text)
	}
	sources, _, err := teamfiles.Read([]drivers.Broker{nats.Broker(), rabbitmq.Broker()}, []string{dir}, "")
	if err != nil || len(sources) != 1 {
		t.Fatalf("%d layouts: %v", len(sources), err)
	}
	return string(sources[0].Text)
}

func TestFilesThatMeanTheSameAreLoadedAlike(t *testing.T) {
	t.Parallel()
	const queue = `{"name": "q", "vhost": "/", "durable": true, "auto_delete": false, "arguments": {"x-queue-type": "quorum"}}`
	const policy = `{"vhost": "/", "component": "operator_policy", "name": "p", "value": {"pattern": "q", "definition": {"max-length": 1}}}`
	const stream, worker = `{"name": "S", "subjects": ["s"]}`, `{"durable_name": "w"}`
	utf16 := "\xff\xfe"
	for _, r := range stream {
		utf16 += string(r) + "\x00"
	}
	for _, same := range [][][]string{
		{
			{`{"queues": [` + queue + `], "parameters": [` + policy + `]}`},
			{`{"queues": [{"name": "q", "arguments": {"x-queue-type": "quorum"}}]}`, `{"parameters": [` + policy + `]}`},
			{"\ufeff{\r\n\"queues\": [" + queue + "],\r\n\"parameters\": [" + strings.Replace(policy, `{"max-length": 1}`, `[["max-length", 1]]`, 1) + "]}\r\n"},
		},
		{
			{`{"queues": [{"name": "q", "arguments": {}}]}`},
			{`{"queues": [{"name": "q", "arguments": []}]}`},
		},
		{
			{stream, worker},
			{utf16, `{"stream_name": "S", "name": "w", "config": ` + worker + `, "num_pending": 3}`},
			{`{"config": ` + stream + `, "state": {}}`, worker},
			{`{"total": 1, "streams": [{"config": ` + stream + `}]}`, `[` + worker + `]`},
		},
	} {
		want := layoutOf(t, same[0]...)
		for _, files := range append(same[1:], []string{want}) {
			if got := layoutOf(t, files...); got != want {
				t.Errorf("%q gives\n%s\nwant\n%s", files, got, want)
			}
		}
	}
}

func TestNoCredentialOfAURIIsKept(t *testing.T) {
	t.Parallel()
	layout := layoutOf(t, `{"queues": [{"name": "q", "arguments": {
		"a": "amqp://me:`+secret+`@host/v", "b": "amqps:\/\/me:p\"@`+secret+`@host", "c": "amqp://host?heartbeat=5&password=`+secret+`"}}]}`)
	if strings.Contains(layout, secret) || !strings.Contains(layout, "amqp://me@host/v") {
		t.Error(layout)
	}
}

func TestLoadIsCheckedWithTheScenario(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	save(t, dir, "two.json", `{"queues": [{"name": "a", "vhost": "one"}, {"name": "b", "vhost": "two"}]}`)
	for steps, want := range map[string]string{
		`[load: gone.json]`:                    "gone.json: there is no such file",
		`[load: two.json]`:                     "add vhost; choose from one, two",
		`[load: {file: two.json, vhost: tow}]`: `did you mean "two"`,
		`[probe: paths]`:                       "exactly one must come before it",
		`[load: {file: two.json, vhost: one, queue_type: lazy}]`:                  "choose from quorum",
		`[load: {file: two.json, vhost: one}, purge: b]`:                          `no queue "b"`,
		`[load: {file: two.json, vhost: one}, update: {name: a, ttl: 1s}]`:        "comes from a load step",
		`[load: {file: two.json, vhost: one}, probe: paths, probe: expiry]`:       "for one probe",
		`[load: {file: two.json, vhost: one}, probe: paths, publish: {topic: a}]`: "no consumer and no publish",
	} {
		path := save(t, dir, "mine.yaml", "format: 1\nid: mine\nsteps: "+steps+"\nobserve: {one: 1}\n")
		if code, printed := lab(t, "validate", path); code != 2 || !strings.Contains(printed, want) {
			t.Errorf("%s: exit %d, want 2 and %q:\n%s", steps, code, want, printed)
		}
		if err := os.Remove(path); err != nil {
			t.Fatal(err)
		}
	}
}
