package inspect_test

import (
	"encoding/base64"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq"
	"github.com/brokerlab/brokerlab/drivers/topology"
	"github.com/brokerlab/brokerlab/internal/jobs/inspect"
	"github.com/brokerlab/brokerlab/internal/language/teamfiles"
)

// piped reads a text from standard input, and joins its layouts.
func piped(text string) (string, error) {
	sources, _, err := teamfiles.ReadWithInput([]drivers.Broker{nats.Broker(), rabbitmq.Broker()}, []string{"-"}, "", strings.NewReader(text))
	var layouts string
	for _, source := range sources {
		layouts += string(source.Text) + strings.Join(source.Remarks, "\n")
	}
	return layouts, err
}

func resource(apiVersion, kind, name, spec string) string {
	return "---\napiVersion: " + apiVersion + "\nkind: " + kind + "\nmetadata: {name: " + name + "}\nspec: {" + spec + "}\n"
}

func ofRabbitMQ(kind, name, spec string) string {
	return resource("rabbitmq.com/v1beta1", kind, name, spec+", rabbitmqClusterReference: {name: main}")
}

func ofNACK(kind, name, spec string) string {
	return resource("jetstream.nats.io/v1beta2", kind, name, spec)
}

func holding(kind, list, value string) string {
	return "---\napiVersion: v1\nkind: " + kind + "\nmetadata: {name: defs}\n" + list + ":\n  password: " + secret + "\n  load.json: |\n    " + value + "\n"
}

func encoded(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func TestEachFormGivesTheTopologyThatItMeans(t *testing.T) {
	t.Parallel()
	const queue = `{"queues": [{"name": "q", "vhost": "/"}]}`
	const stream, worker = `{"name": "S", "subjects": ["s"], "storage": "file"}`, `{"stream_name": "S", "config": {"durable_name": "w", "ack_policy": "all"}}`
	others := resource("apps/v1", "Deployment", "app", "replicas: 1") + "---\n# an empty document\n" +
		holding("Secret", "stringData", `{"config": {"name": "db", "password": "`+secret+`"}, "queues": [{"name": "`+secret+`"}]}`) +
		holding("ConfigMap", "data", `{{ $labels.instance }} is down`)
	for form, means := range map[string]string{
		others + holding("ConfigMap", "data", queue):       queue,
		others + holding("Secret", "data", encoded(queue)): queue,
		others + holding("Secret", "stringData", stream):   stream,
		stream + "\n" + worker:                             "[" + stream + "," + worker + "]",
		ofRabbitMQ("Queue", "a", "name: q, durable: yes"):  queue,
		`{"apiVersion": "v1", "kind": "List", "items": [{"apiVersion": "rabbitmq.com/v1beta1", "kind": "Queue", "spec": {"name": "q", "durable": true}}]}`: queue,

		ofRabbitMQ("Vhost", "v", "name: shop, defaultQueueType: quorum") + ofRabbitMQ("Exchange", "x", "name: x, vhost: shop, durable: false") +
			ofRabbitMQ("Queue", "q", "name: q, vhost: shop, type: classic, durable: false, arguments: {x-max-length: 9007199254740993}") +
			ofRabbitMQ("Binding", "b", "source: x, destination: q, destinationType: queue, routingKey: 2024-01-01, vhost: shop") +
			ofRabbitMQ("OperatorPolicy", "p", "name: p, pattern: q, definition: {expires: 5}, vhost: shop") + ofRabbitMQ("User", "u", "tags: []"): `{
			"vhosts": [{"name": "shop", "metadata": {"default_queue_type": "quorum"}}], "exchanges": [{"name": "x", "type": "direct", "durable": false}],
			"queues": [{"name": "q", "durable": false, "arguments": {"x-queue-type": "classic", "x-max-length": 9007199254740993}}],
			"bindings": [{"source": "x", "destination": "q", "routing_key": "2024-01-01", "arguments": {}}],
			"operator_policies": [{"name": "p", "pattern": "q", "apply-to": "queues", "definition": {"expires": 5}}]}`,

		"base: &base {apiVersion: rabbitmq.com/v1beta1, kind: Queue}\n<<: *base\nspec: {<<: {durable: true}, name: first, name: q}\n": queue,

		ofRabbitMQ("SuperStream", "s", "name: s, partitions: 1, routingKeys: [eu]"): `{"exchanges": [{"name": "s", "type": "direct"}],
			"queues": [{"name": "s-eu", "arguments": {"x-queue-type": "stream"}}],
			"bindings": [{"source": "s", "destination": "s-eu", "routing_key": "eu", "arguments": {"x-stream-partition-order": 0}}]}`,

		ofNACK("Stream", "s", `name: S, subjects: [s.*], storage: file, maxAge: 1h, servers: ["nats://`+secret+`@h"], subjectTransform: {source: s.*, dest: "t.{{wildcard(1)}}"}`) +
			ofNACK("Consumer", "w", "streamName: S, durableName: w, ackPolicy: explicit, backoff: [1s], deliverPolicy: lastPerSubject"): `[
			{"name": "S", "subjects": ["s.*"], "storage": "file", "max_age": 3600000000000, "subject_transform": {"src": "s.*", "dest": "t.{{wildcard(1)}}"}},
			{"stream_name": "S", "durable_name": "w", "ack_policy": "explicit", "backoff": [1000000000], "deliver_policy": "last_per_subject", "replay_policy": "instant"}]`,

		stream + strings.Replace(worker, `"all"`, `"all", "pause_until": "0001-01-01T00:00:00Z"`, 1): stream + worker,
	} {
		got, err := piped(form)
		want, wantErr := piped(means)
		if err != nil || wantErr != nil || got != want {
			t.Errorf("%s\ngives %v\n%s\nwant %v\n%s", form, err, got, wantErr, want)
		}
	}
}

func TestWhatAFormLeavesOpenIsSaid(t *testing.T) {
	t.Parallel()
	for form, wants := range map[string][]string{
		ofRabbitMQ("Queue", "a", "name: q, auto_delete: true"):                                                         {"spec.auto_delete of the Queue a", "leaves out durable"},
		ofRabbitMQ("Queue", "a", "name: q") + strings.Replace(ofRabbitMQ("Queue", "b", "name: q"), "main", "other", 1): {`"/ of main"`, `"/ of other"`},
		ofNACK("Stream", "a", "name: S, account: one") + ofNACK("Stream", "b", "name: S, account: two"):                {`"one"`, `"two"`, `"storage": "memory"`},
		ofNACK("Consumer", "w", "streamName: S, durableName: w"):                                                       {`"ack_policy": "none"`},
		ofNACK("Consumer", "w", "streamName: S, durableName: w, ackPolicy: all"):                                       {`"ack_wait": 1,`, "leaves out ackWait"},
	} {
		got, err := piped(form)
		if err != nil || slices.ContainsFunc(wants, func(want string) bool { return !strings.Contains(got, want) }) {
			t.Errorf("%s\ngives %v\n%s\nwant %q", form, err, got, wants)
		}
	}
}

func TestAFormThatCannotBeReadIsNamed(t *testing.T) {
	t.Parallel()
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x]"
	for i := '1'; i <= '9'; i++ {
		bomb += ", a" + string(i) + ": &a" + string(i) + " [" + strings.Repeat("*a"+string(i-1)+", ", 8) + "x]"
	}
	var wide strings.Builder
	for i := range 1001 {
		fmt.Fprintf(&wide, "k%d: 1, ", i)
	}
	for form, want := range map[string]string{
		ofRabbitMQ("Queue", "a", "name: q, arguments: {"+wide.String()+"}"): "past the limit of 1000 keys",

		" \n": "standard input is empty",
		"resource \"rabbitmq_queue\" \"q\" {\n  name = \"q\"\n}\n":                        "is Terraform",
		`{"terraform_version": "1.9.0", "resources": []}`:                                 "is Terraform",
		"{{- if .Values.queues }}\n" + ofRabbitMQ("Queue", "a", "name: q"):                "helm template",
		ofRabbitMQ("Queue", "a", `name: "{{ .Values.name }}"`):                            "helm template",
		ofRabbitMQ("Queue", "a", `name: {{ .Values.name }}`):                              "helm template",
		`{"queues": [{{ .Values.queues }}]}`:                                              "helm template",
		"asyncapi: 3.0.0\nchannels: {}\n":                                                 "is an AsyncAPI document",
		resource("kafka.strimzi.io/v1beta2", "KafkaTopic", "t", "partitions: 3"):          "describes a Kafka topic",
		`{"name": "orders", "partitions": 3, "config": {"retention.ms": 1}}`:              "describes a Kafka topic",
		resource("apps/v1", "Deployment", "app", ""):                                      "holds no topology",
		"queues:\n  - name: q\n":                                                          "neither JSON nor Kubernetes YAML",
		ofRabbitMQ("Queue", "a", "durable: true"):                                         "standard input:2, the Queue a: spec.name is missing",
		ofRabbitMQ("Queue", "a", "name: q, durable: "+secret):                             "spec.durable must be true or false",
		ofRabbitMQ("Queue", "a", "name: q, arguments: {"+bomb+"}"):                        "too many aliases",
		ofRabbitMQ("Queue", "a", "name: q") + ofRabbitMQ("Queue", "a", "name: r"):         "is defined otherwise at standard input:2",
		ofNACK("Stream", "s", "name: S, maxAge: 7d"):                                      "spec.maxAge must be a time",
		"apiVersion: v1\nkind: Secret\nstringData:\n  password: *" + secret + "\n":        "standard input:4: this is not YAML",
		holding("Secret", "stringData", `{"queues": [{"auto_delete": `+secret+`}]}`):      "the Secret defs/load.json:1:",
		"{\"name\": \"S\", \"subjects\": []}\n{\"name\": \"T\",\n]}":                      "standard input:3:1: this is not JSON",
		`{"queues": [{"name": "amqp://a:one@h"}, {"name": "amqp://a:` + secret + `@h"}]}`: "two names are both",
	} {
		if _, err := piped(form); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), secret) {
			t.Errorf("%.200s\ngives %v\nwant %q", form, err, want)
		}
	}
}

func TestAFolderIsReadPastItsOtherFiles(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	save(t, dir, "chart/templates/queue.yaml", "{{- range .Values.queues }}\n"+ofRabbitMQ("Queue", "a", "name: q"))
	save(t, dir, "compose.yml", "services: [broken")
	if code, printed := lab(t, "inspect", dir); code != 2 || !strings.Contains(printed, "helm template") {
		t.Errorf("exit %d:\n%s", code, printed)
	}
	definitions := `{"config": {"name": "T", "subjects": ["t"], "storage": "file", "description": "` + secret + `"}}`
	save(t, dir, "all.yaml", ofNACK("Stream", "s", "name: S, subjects: [s], creds: "+secret)+holding("Secret", "data", encoded(definitions)))
	out, found, printed := inspected(t, dir)
	if len(found.Variants[0].Queues) != 2 || !hasFinding(found, inspect.Volatile, "S") || !strings.Contains(printed, "queue.yaml is part of a Helm chart") {
		t.Errorf("queues %v:\n%s", queuesOf(found), printed)
	}
	wantNoSecret(t, out, printed)
}

func TestAnExportByRabbitmqctlIsNeitherBlamedNorPassed(t *testing.T) {
	t.Parallel()
	out := t.TempDir()
	code, printed := lab(t, "inspect", "--launcher", "local", "--out", out, "--fail-on", "dead-letters-lost", save(t, t.TempDir(), "ctl.json", `{"rabbitmq_version": "4.2.1",
		"queues": [{"vhost": "/", "name": "work", "type": "classic", "arguments": {"x-dead-letter-exchange": "inner"}}, {"vhost": "/", "name": "parked", "type": "classic"},
			{"vhost": "/", "name": "mail://ann@corp", "type": "classic"}, {"vhost": "/", "name": "mail://bo@corp", "type": "classic"}, {"vhost": "/", "name": "two\nlines", "type": "classic"}],
		"bindings": [{"vhost": "/", "source": "inner", "destination": "parked"}, {"vhost": "/", "source": "amq.topic", "destination": "exclusive"}]}`))
	if cases := junitOf(t, out); code != 3 || cases["--fail-on dead-letters-lost"] != "error" || !strings.Contains(read(t, filepath.Join(out, "summary.md")), "Could not tell") {
		t.Fatalf("a gate on what could not be tried: exit %d, cases %v:\n%s", code, cases, printed)
	}
	found := topologyIn(t, out)
	want := []string{"mail://ann@corp classic", "mail://bo@corp classic", "parked classic", "twolines classic", "work classic"}
	if got := queuesOf(found); !slices.Equal(got, want) || found.Variants[0].Queues[4].Rejected.End != topology.EndUnknown {
		t.Errorf("queues %q:\n%s", got, printed)
	}
	if slices.ContainsFunc(found.Variants[0].Findings, func(f inspect.Finding) bool { return f.Kind == inspect.Refused || f.Kind == inspect.DeadLettersLost }) ||
		!strings.Contains(printed, "/api/definitions") || strings.Contains(printed, "came from") {
		t.Error(printed)
	}
}
