package teamfiles

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/brokerlab/brokerlab/drivers/topology"
)

const (
	// A document takes far more room in memory than in a file. Kubernetes itself keeps no object past 2 MiB.
	maxYAMLBytes = 16 << 20
	maxResources = 60_000
	maxKeys      = 1000 // of an object in a spec
)

// manifest is the reading of one file of Kubernetes resources.
type manifest struct {
	*reader
	path      string
	resources int    // of any kind
	taken     bool   // some of them are for a broker
	other     string // advice on a form that it holds
}

func (r *reader) yamlFile(file topology.File) error {
	if r.texts++; r.texts > maxFiles {
		return fmt.Errorf("%s: %w", file.Path, errTooMuch)
	}
	if len(file.Text) > maxYAMLBytes {
		return fmt.Errorf("%s: this is past the limit of %d MiB for YAML", file.Path, maxYAMLBytes>>20)
	}
	m := &manifest{reader: r, path: file.Path}
	decoder := yaml.NewDecoder(bytes.NewReader(file.Text))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return m.verdict(file.Text)
		}
		if err != nil {
			return m.unreadable(file.Text, err)
		}
		if len(document.Content) > 0 {
			asKubernetes(document.Content[0])
			if err := m.resource(document.Content[0]); err != nil {
				return err
			}
		}
	}
}

// formOf gives the advice for a text that is not Kubernetes YAML, if its form is known.
func formOf(text []byte) string {
	switch {
	case terraformText.Match(text):
		return terraform
	case kafkaListing.Match(text):
		return kafkaTopic
	case asyncAPIText.Match(text):
		return asyncAPI
	case templateAction.Match(text):
		return chart
	}
	return ""
}

func (m *manifest) verdict(text []byte) error {
	if m.resources == 0 {
		m.other = formOf(text)
	}
	switch {
	case m.taken:
		return nil
	case m.other != "":
		return otherForm{m.path, m.other}
	case m.resources == 0:
		return noTopology(m.path + ": this is neither JSON nor Kubernetes YAML, whose documents have an apiVersion and a kind")
	}
	return noTopology(fmt.Sprintf("%s holds no topology of %s: no resource of their operators, and none in a ConfigMap or a Secret", m.path, m.titles()))
}

// quotation is where a YAML error repeats some of the file, which may be a Secret's.
var quotation = regexp.MustCompile(" ?('[^']{2,}'|`.*`|\"[^\"]{2,}\")")

func (m *manifest) unreadable(text []byte, err error) error {
	if advice := formOf(text); advice != "" {
		return otherForm{m.path, advice}
	}
	place, words := m.path, "it cannot be parsed"
	if load, ok := errors.AsType[*yaml.LoadError](err); ok {
		place, words = fmt.Sprintf("%s:%d", m.path, load.Mark.Line), quotation.ReplaceAllString(load.Message, "")
	}
	err = fmt.Errorf("%s: this is not YAML: %s", place, words)
	if !m.taken && !m.namesAnOperator(text) {
		return noTopology(err.Error())
	}
	return err
}

// field returns the value of a key, or an empty node. Decoding would take time by the square of an object's keys.
func field(object *yaml.Node, key string) *yaml.Node {
	seen := map[*yaml.Node]bool{}
	for next := []*yaml.Node{object}; len(next) > 0; next = next[1:] {
		node := cmp.Or(next[0].Alias, next[0])
		if seen[node] {
			continue
		}
		seen[node] = true
		if node.Kind == yaml.SequenceNode && node != object { // of objects to merge
			next = append(next, node.Content...)
		}
		for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
			switch name, value := node.Content[i], node.Content[i+1]; {
			case name.Value == key:
				return cmp.Or(value.Alias, value)
			case name.Tag == "!!merge":
				next = append(next, value)
			}
		}
	}
	return new(yaml.Node)
}

func (m *manifest) resource(object *yaml.Node) error {
	group, _, _ := strings.Cut(field(object, "apiVersion").Value, "/")
	metadata := field(object, "metadata")
	r := topology.Resource{
		Path: m.path, Line: object.Line, Kind: field(object, "kind").Value,
		Name: field(metadata, "name").Value, Namespace: field(metadata, "namespace").Value,
	}
	if group == "" || r.Kind == "" {
		return nil
	}
	if strings.HasSuffix(r.Kind, "List") { // as kubectl get prints
		for _, item := range field(object, "items").Content {
			if item.Kind == yaml.MappingNode && !strings.HasSuffix(field(item, "kind").Value, "List") {
				if err := m.resource(item); err != nil {
					return err
				}
			}
		}
		return nil
	}
	m.resources++
	switch {
	case group == "v1" && (r.Kind == "ConfigMap" || r.Kind == "Secret"):
		return m.values(r, object)
	case r.Kind == "KafkaTopic" || r.Kind == "Topic" && strings.Contains(group, "kafka"):
		m.other = kafkaTopic
	case r.Kind == "Kustomization" && strings.HasPrefix(group, "kustomize.config"):
		m.other = kustomize
	}
	for _, broker := range m.brokers {
		if operator := broker.Definitions.Operator; operator != nil && operator.Group == group {
			return m.ofOperator(broker, r, field(object, "spec"))
		}
	}
	return nil
}

func (m *manifest) ofOperator(broker *takings, r topology.Resource, spec *yaml.Node) (err error) {
	if isTemplate(spec) {
		return otherForm{m.path, chart}
	}
	if len(broker.resources) >= maxResources {
		return fmt.Errorf("%s: there are more resources than the limit of %d", m.path, maxResources)
	}
	if hasWideObject(spec, map[*yaml.Node]bool{}) {
		return fmt.Errorf("%s: an object of its spec is past the limit of %d keys", r.Place(), maxKeys)
	}
	var value any
	if spec.Kind != 0 {
		err = spec.Decode(&value)
	}
	if err == nil {
		r.Spec, err = json.Marshal(value)
	}
	if err != nil {
		return fmt.Errorf("%s: its spec has what JSON cannot hold, or too many aliases", r.Place())
	}
	if m.room -= int64(len(r.Spec)); m.room < 0 { // aliases can make much of little
		return fmt.Errorf("%s: %w", m.path, errTooMuch)
	}
	m.taken = true
	id := [3]string{r.Kind, r.Namespace, r.Name}
	if at, known := broker.places[id]; known && r.Name != "" {
		if first := broker.resources[at]; !bytes.Equal(first.Spec, r.Spec) {
			return fmt.Errorf("%s: it is defined otherwise at %s:%d; inspect one of the two, or what kubectl kustomize makes of them", r.Place(), first.Path, first.Line)
		}
		return nil
	}
	broker.places[id], broker.resources = len(broker.resources), append(broker.resources, r)
	return nil
}

func hasWideObject(node *yaml.Node, seen map[*yaml.Node]bool) bool {
	node = cmp.Or(node.Alias, node)
	if seen[node] {
		return false
	}
	seen[node] = true
	return node.Kind == yaml.MappingNode && len(node.Content) > 2*maxKeys ||
		slices.ContainsFunc(node.Content, func(inner *yaml.Node) bool { return hasWideObject(inner, seen) })
}

// isTemplate reports whether a node has an action of a chart, which YAML takes for text or for a key that is an object.
func isTemplate(node *yaml.Node) bool {
	braces := node.Kind == yaml.MappingNode && len(node.Content) > 0 && node.Content[0].Kind == yaml.MappingNode
	return braces || templateAction.MatchString(node.Value) && !strings.Contains(node.Value, "\n") || slices.ContainsFunc(node.Content, isTemplate)
}

var oldBooleans = map[string]string{"y": "true", "yes": "true", "on": "true", "n": "false", "no": "false", "off": "false"}

// asKubernetes changes a document to mean what it does to kubectl, which reads YAML 1.1 and makes JSON of it: yes is true,
// a date and a key are text, and the last of two equal keys counts.
func asKubernetes(node *yaml.Node) {
	switch word := oldBooleans[strings.ToLower(node.Value)]; {
	case node.Kind == yaml.MappingNode:
		var kept []*yaml.Node
		places := map[string]int{}
		for pair := range slices.Chunk(node.Content, 2) {
			key := pair[0]
			if key.Kind == yaml.ScalarNode && key.Tag != "!!merge" {
				key.Tag = "!!str"
			}
			asKubernetes(pair[1])
			if at, repeated := places[key.Value]; repeated && key.Tag == "!!str" {
				kept[at] = pair[1]
				continue
			}
			kept = append(kept, pair...)
			places[key.Value] = len(kept) - 1
		}
		node.Content = kept
	case node.Kind == yaml.SequenceNode:
		for _, item := range node.Content {
			asKubernetes(item)
		}
	case node.Kind != yaml.ScalarNode || node.Style != 0:
	case word != "":
		node.Tag, node.Value = "!!bool", word
	case node.Tag == "!!timestamp":
		node.Tag = "!!str"
	}
}

// looksLikeTopology tells a broken topology from the other values that are not JSON.
var looksLikeTopology = regexp.MustCompile(`"(destination_type|auto_delete|apply-to|ack_policy|durable_name|max_msgs)"\s*:`)

// values takes the topologies among the values of a ConfigMap or a Secret. It keeps and quotes no other value.
func (m *manifest) values(r topology.Resource, object *yaml.Node) error {
	values := map[string][]byte{}
	for _, list := range []string{"data", "binaryData", "stringData"} {
		for pair := range slices.Chunk(field(object, list).Content, 2) {
			value := cmp.Or(pair[len(pair)-1].Alias, pair[len(pair)-1])
			text := []byte(value.Value)
			if list == "binaryData" || list == "data" && r.Kind == "Secret" {
				if decoded, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(value.Value), "")); err == nil {
					text = decoded
				}
			}
			if m.room -= int64(len(text)); m.room < 0 {
				return fmt.Errorf("%s: %w", m.path, errTooMuch)
			}
			values[pair[0].Value] = bytes.TrimPrefix(text, []byte("\ufeff"))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		for part := range joinedValues(topology.File{Path: r.Place() + "/" + key, Text: values[key], Embedded: true}) {
			known, err := m.offer(part)
			m.taken = m.taken || known
			switch start := bytes.TrimSpace(part.Text); {
			case err == nil || len(start) == 0 || !bytes.ContainsAny(start[:1], "{[") || !looksLikeTopology.Match(start):
			case templateAction.Match(start):
				return otherForm{m.path, chart}
			default:
				return errors.New(jsonWords.ReplaceAllString(err.Error(), "$1"))
			}
		}
	}
	return nil
}

// jsonWords is the end of an error that quotes a character of the value.
var jsonWords = regexp.MustCompile(`(this is not JSON): .*`)
