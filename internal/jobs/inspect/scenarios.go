// Package inspect writes the scenarios that try a team's topology, and reads their results as outcomes and findings.
package inspect

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/brokerlab/brokerlab/drivers/topology"
	"github.com/brokerlab/brokerlab/internal/language/teamfiles"
	"github.com/brokerlab/brokerlab/internal/output/render"
)

const (
	// Tag marks the scenarios that this package writes, so that any report of them can be read as an inspection.
	Tag      = "inspect"
	asPrefix = "as-" // begins the tag that names a conversion
)

// probeScenario is one of the scenarios of a layout.
type probeScenario struct {
	probe           topology.Probe
	title, question string
	rest            string // the steps after the load, and the facts
}

var probeScenarios = []probeScenario{
	{topology.ProbePaths, "where messages go", "Where does a message go when it is published, rejected, always given back, or one too many?", `
  - probe: {what: paths, as: probe}
observe:
  loaded: step("load").reply
  queues: step("probe").reply.queues
  entrances: step("probe").reply.entrances
  policies: step("probe").reply.policies
  rejected: step("probe").reply.rejected
  poison: step("probe").reply.poison
  overflow: step("probe").reply.overflow
  expired: step("probe").reply.expired
  changed: step("probe").reply.changed
  tried: len(queues)
answer: "Queues tried: {tried}"
`},
	{topology.ProbeExpiry, "what expires", "Where does a message go when nobody reads it in time?", `
  - probe: {what: expiry, as: probe}
observe:
  loaded: step("load").reply
  expired: step("probe").reply.expired
  circled: step("probe").reply.circled
  changed: step("probe").reply.changed
  tried: len(expired)
answer: "Queues in which messages expire: {tried}"
`},
	{topology.ProbeRestart, "what outlives a restart", "Is each queue still there after a restart, with its message?", `
  - probe: restart
  - kill
  - restart
  - probe: {what: restarted, as: probe}
observe:
  loaded: step("load").reply
  restart: step("probe").reply.restart
  tried: len(restart)
answer: "Queues tried: {tried}"
`},
}

// Options say which scenarios to write.
type Options struct {
	As        string // a target to try each layout as too, if its broker can convert to it
	NoRestart bool   // the broker is not the lab's to restart
}

// Scenarios returns the scenarios for some layouts, and the files that they load, by name.
func Scenarios(sources []teamfiles.Source, options Options) map[string][]byte {
	files := map[string][]byte{}
	for _, source := range sources {
		files[stemOf(source)+".json"] = source.Text
		variants := []string{""}
		if source.Broker.Definitions.Conversions[options.As] != "" {
			variants = append(variants, options.As)
		}
		for _, as := range variants {
			load := stemOf(source) + ".json"
			if as != "" {
				load += ", queue_type: " + source.Broker.Definitions.Conversions[as]
			}
			scenarioSet{source: source, as: as, stem: idOf(source, as), load: load, restarts: !options.NoRestart}.write(files)
		}
	}
	return files
}

// writeTrial adds the files that try some edits. Their layout has been converted already.
func writeTrial(files map[string][]byte, source teamfiles.Source, as string, t trial, restarts bool) (err error) {
	claims := t.stem + "-claims.json"
	source.Layout, files[t.stem+".json"] = t.Layout, t.Text
	scenarioSet{source: source, as: as, stem: t.stem, load: t.stem + ".json, claims: " + claims, restarts: restarts, edited: true}.write(files)
	files[claims], err = json.MarshalIndent(t.claims, "", "  ")
	return err
}

// scenarioSet is the scenarios of one layout.
type scenarioSet struct {
	source           teamfiles.Source
	as, stem, load   string
	restarts, edited bool
}

func (s scenarioSet) write(files map[string][]byte) {
	tags, words := Tag, s.source.Broker.Title
	if s.source.Namespace != "" {
		words = "Vhost " + render.Plain(s.source.Namespace)
	}
	if s.as != "" {
		tags, words = tags+", "+asPrefix+s.as, words+" as "+s.as
	}
	if s.edited {
		words += ", with edits"
	}
	// It is far more than a sound broker needs, and only ends a probe that hangs.
	timeout := 3*time.Minute + time.Duration(len(s.source.Queues))*2*time.Second
	for _, t := range probeScenarios {
		if t.probe == topology.ProbeRestart && !s.restarts {
			continue
		}
		files[fmt.Sprintf("%s-%s.yaml", s.stem, t.probe)] = fmt.Appendf(nil, `format: 1
id: %s-%s
title: %s
question: %s
tags: [%s]
targets: [%s]
timeout: %v
steps:
  - load: {file: %s, may_fail: true, as: load}%s`,
			s.stem, t.probe, strconv.Quote(words+": "+t.title), t.question, tags, s.source.Broker.Definitions.Target, timeout, s.load, t.rest)
	}
}

// trialStem matches the name of a layout with edits. That of a vhost has no hyphen.
var trialStem = regexp.MustCompile(fixInfix + `[0-9a-f]{10}$`)

// TriesFixes reports whether a scenario is about an edit. Which there are depends on what was found, so a gate cannot miss one.
func TriesFixes(scenario string) bool {
	return trialStem.MatchString(scenario[:max(0, strings.LastIndex(scenario, "-"))])
}

func idOf(source teamfiles.Source, as string) string {
	if as == "" {
		return stemOf(source)
	}
	return stemOf(source) + "-" + asPrefix + as
}

var unfitForID = regexp.MustCompile(`[^a-z0-9]+`)

// stemOf names a layout alike in every run, and unlike any other, on a disk that ignores case too.
func stemOf(source teamfiles.Source) string {
	stem := Tag + "-" + source.Broker.Name
	if source.Namespace == "" || source.Namespace == "/" {
		return stem
	}
	word := unfitForID.ReplaceAllString(strings.ToLower(source.Namespace), "_")
	if word != source.Namespace || len(word) > 30 {
		word = fmt.Sprintf("%.20s_%.4x", word, sha256.Sum256([]byte(source.Namespace)))
	}
	return stem + "-" + word
}
