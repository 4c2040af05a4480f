package teamfiles

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/brokerlab/brokerlab/drivers/topology"
)

// otherForm is the error for a topology that is kept in a form which the lab cannot read.
type otherForm struct{ path, advice string }

func (o otherForm) Error() string { return o.path + " " + o.advice }

const (
	byExport = "export the definitions from that broker (GET /api/definitions, or nats stream info --json and nats consumer info --json), and inspect those."

	terraform = "is Terraform, which only Terraform can work out. Apply it to a test broker, " + byExport
	chart     = "is part of a Helm chart that has not been rendered. Run: helm template CHART | brokerlab inspect -"
	kustomize = "is a kustomization, whose patches the lab does not apply. Run: kubectl kustomize FOLDER | brokerlab inspect -"
	asyncAPI  = "is an AsyncAPI document, which describes messages, and not the queues' limits or dead letters. " +
		"To inspect what the service declares, run: brokerlab inspect --target TARGET -- COMMAND"
	kafkaTopic = "describes a Kafka topic. inspect follows messages through routes, dead letters and consumers' limits, " +
		"and a topic's settings have none of those, so it does not read them."
)

var (
	terraformText = regexp.MustCompile(`(?m)^\s*resource\s+"\w+"\s+"[^"]*"\s*\{`)
	// A subject transform has braces too, as in {{wildcard(1)}}, and so has many a setting in a rendered chart.
	templateAction = regexp.MustCompile(`\{\{-?\s*(\.[A-Za-z]|\.\s|\$|/\*|(include|template|if|range|with|end|define|toYaml|toJson|tpl|printf|default|required)\b)`)
	kafkaListing   = regexp.MustCompile(`(?m)^Topic:\s*\S+\s.*PartitionCount:`)
	asyncAPIText   = regexp.MustCompile(`(?m)^["']?asyncapi["']?:`)
	// These are the marks of files that are worth parsing, beside an operator's group.
	worthParsing = regexp.MustCompile(`\\?"(queues|exchanges|bindings|policies|retention|subjects|ack_policy)\\?"\s*:|\.json["']?:|` +
		`kind:\s*["']?(Secret|KafkaTopic|Kustomization)\b|resource\s+"(rabbitmq|jetstream|kafka)_`)
)

// mayMatter reports whether a file of a folder could hold a topology, in any form.
func (r *reader) mayMatter(text []byte) bool {
	return r.namesAnOperator(text) || worthParsing.Match(text) || asyncAPIText.Match(text)
}

func (r *reader) namesAnOperator(text []byte) bool {
	return slices.ContainsFunc(r.brokers, func(b *takings) bool {
		return b.Definitions.Operator != nil && bytes.Contains(text, []byte(b.Definitions.Operator.Group+"/"))
	})
}

// sort hands a file to the reader of its form. Its content decides that, as standard input has no name.
func (r *reader) sort(file topology.File) error {
	text, ending := bytes.TrimSpace(file.Text), extension(file.Path)
	isJSON := ending == ".json" || len(text) > 0 && bytes.ContainsAny(text[:1], "{[") && !bytes.HasPrefix(text, []byte("{{")) && ending != ".yaml" && ending != ".yml"
	switch {
	case ending == ".tf":
		return otherForm{file.Path, terraform}
	case filepath.Base(file.Path) == "Chart.yaml":
		return otherForm{file.Path, chart}
	case !isJSON:
		return r.yamlFile(file)
	}
	var err error
	for part := range joinedValues(file) {
		if r.texts++; r.texts > maxFiles {
			return fmt.Errorf("%s: %w", file.Path, errTooMuch)
		}
		// The first error stands for all, but no part may be passed over because of another.
		if mistake := r.jsonValue(part); err == nil || excusable(err) && mistake != nil {
			err = mistake
		}
	}
	return err
}

func excusable(err error) bool {
	_, none := errors.AsType[noTopology](err)
	_, other := errors.AsType[otherForm](err)
	return none || other
}

// joinedValues cuts a file between JSON values that follow one another, as the outputs of several commands do.
func joinedValues(file topology.File) func(yield func(topology.File) bool) {
	return func(yield func(topology.File) bool) {
		rest, depth, quoted := file, 0, false
		for i := 0; i < len(rest.Text); i++ {
			switch c := rest.Text[i]; {
			case quoted && c == '\\':
				i++
			case c == '"':
				quoted = !quoted
			case quoted:
			case c == '{' || c == '[':
				depth++
			case c == '}' || c == ']':
				depth--
				next := bytes.TrimLeft(rest.Text[i+1:], " \t\r\n")
				if depth != 0 || len(next) == 0 || next[0] != '{' && next[0] != '[' {
					continue
				}
				part := rest
				part.Text = rest.Text[:len(rest.Text)-len(next)]
				if !yield(part) {
					return
				}
				rest.Text, rest.LinesBefore, i = next, rest.LinesBefore+bytes.Count(part.Text, []byte("\n")), -1
			}
		}
		yield(rest)
	}
}

// present is a key that is there, whatever its value.
type present bool

func (p *present) UnmarshalJSON([]byte) error {
	*p = true
	return nil
}

func (r *reader) jsonValue(file topology.File) error {
	var top struct {
		APIVersion, Kind, AsyncAPI, Resource, Topics, Partitions, NumPartitions present

		Terraform present `json:"terraform_version"`
	}
	_ = json.Unmarshal(file.Text, &top) // a broker names the mistake, and may know more than JSON
	switch {
	case bool(top.APIVersion && top.Kind):
		return r.yamlFile(file)
	case bool(top.AsyncAPI):
		return otherForm{file.Path, asyncAPI}
	case bool(top.Terraform || top.Resource):
		return otherForm{file.Path, terraform}
	case bool(top.Partitions || top.NumPartitions):
		return otherForm{file.Path, kafkaTopic}
	}
	switch known, err := r.offer(file); {
	case err != nil && templateAction.Match(file.Text):
		return otherForm{file.Path, chart}
	case known || err != nil:
		return err
	case bool(top.Topics):
		return otherForm{file.Path, kafkaTopic}
	}
	return noTopology(fmt.Sprintf("%s: its top level has none of the keys that a topology of %s has", file.Path, r.titles()))
}

// offer gives JSON to the first broker that knows it.
func (r *reader) offer(file topology.File) (known bool, err error) {
	for _, broker := range r.brokers {
		if known, err := broker.Definitions.Knows(file); err != nil {
			return false, err
		} else if known {
			broker.files = append(broker.files, file)
			return true, nil
		}
	}
	return false, nil
}
