package scenario

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/language/roster"
)

// schema is a piece of JSON Schema.
type schema map[string]any

var joinedTraits = fmt.Sprintf(`^(%s)(\+(%[1]s|![^+]+))+$`, strings.Join(roster.Traits, "|"))

// Schema returns the JSON Schema of a scenario file, for editors. It knows the shape of a file, and not
// whether its names and expressions work out.
func Schema(brokers []drivers.Broker) ([]byte, error) {
	p := newParser(brokers)
	top := p.topOptions()
	top[0].required = true // format, which the parser checks before all else
	root := top.schema()
	root["$schema"] = "http://json-schema.org/draft-07/schema#"
	root["title"] = "brokerlab scenario"
	root["definitions"] = map[string]schema{
		"target":   {"enum": p.brokers.Names()},
		"targets":  anyOf(schema{"enum": append(p.brokers.Names(), roster.Traits...)}, schema{"type": "string", "pattern": joinedTraits}),
		"broker":   {"enum": p.brokers.Brokers()},
		"duration": {"anyOf": []schema{{"type": "string", "pattern": `^([0-9.]+(ns|us|µs|ms|s|m|h))+$`}, {"const": 0}}},
		"action":   anyOf(bareVerbs().schema, single(p.valuedActions(new(Action)).schema()), p.choiceOptions(new(Action)).schema()),
		"step":     p.stepSchema(),
	}
	data, err := json.MarshalIndent(allowParameters(root), "", "  ")
	return append(data, '\n'), err
}

// allowParameters lets "$name" stand for any value that is not free text already, as it may in a file with a matrix.
func allowParameters(s schema) schema {
	s = maps.Clone(s)
	for key, part := range s {
		switch part := part.(type) {
		case schema:
			if key != "propertyNames" {
				s[key] = allowParameters(part)
			}
		case []schema:
			list := make([]schema, len(part))
			for i := range part {
				list[i] = allowParameters(part[i])
			}
			s[key] = list
		case map[string]schema:
			parts := map[string]schema{}
			for name := range part {
				if parts[name] = part[name]; name != "target" && name != "broker" {
					parts[name] = allowParameters(part[name])
				}
			}
			s[key] = parts
		}
	}
	types, _ := s["type"].([]string)
	if s["enum"] == nil && s["pattern"] == nil && s["minimum"] == nil && !slices.Equal(types, []string{"boolean"}) {
		return s
	}
	either := anyOf(s, schema{"type": "string", "pattern": `\$[a-z]`})
	if s["description"] != nil {
		either["description"] = s["description"]
	}
	return either
}

func (p *parser) stepSchema() schema {
	var alone []string
	var forms []schema
	for _, entry := range stepWords {
		step := &Step{Word: entry.word}
		f, shared := entry.form(p, step), p.sharedOptions(step, entry)

		long := append(f.options, shared...).schema()
		maps.Copy(long, f.free)
		bodies := []schema{long}
		if f.options.shortName() != "" {
			bodies = append(bodies, f.options[0].schema)
		}
		if f.optional() {
			alone, bodies = append(alone, entry.word), append(bodies, typed("null"))
		}
		forms = append(forms, append(shared, option{name: entry.word, doc: entry.doc, schema: anyOf(bodies...), required: true}).schema())
	}
	return anyOf(append(forms, schema{"enum": alone})...)
}

func (all options) schema() schema {
	properties, needed := map[string]schema{}, []string{}
	for _, o := range all {
		// Draft 7 ignores whatever stands beside a reference.
		described := schema{"allOf": []schema{o.schema}}
		if o.schema["$ref"] == nil {
			described = maps.Clone(o.schema)
		}
		described["description"] = o.doc
		properties[o.name] = described
		if o.required {
			needed = append(needed, o.name)
		}
	}
	return schema{"type": "object", "properties": properties, "required": needed, "additionalProperties": false}
}

func typed(types ...string) schema { return schema{"type": types} }

func ref(name string) schema { return schema{"$ref": "#/definitions/" + name} }

func anyOf(choices ...schema) schema { return schema{"anyOf": choices} }

func mapOf(keys, values schema) schema {
	return schema{"type": "object", "propertyNames": keys, "additionalProperties": values}
}

// single allows exactly one of an object's properties.
func single(object schema) schema {
	object["minProperties"], object["maxProperties"] = 1, 1
	return object
}
