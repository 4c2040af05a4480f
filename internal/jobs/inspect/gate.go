package inspect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/internal/output/render"
)

// Call is what a call of inspect adds to what its report says.
type Call struct {
	FailOn  []string // some of [GateWords]
	Remarks []string // sentences on the files
}

// anyProblem is the word of --fail-on for a problem of any kind.
const anyProblem = "problems"

// GateWords lists what --fail-on takes.
func GateWords() []string {
	words := []string{anyProblem}
	for _, kind := range Kinds {
		words = append(words, string(kind))
	}
	return words
}

func (f Finding) failsOn(words ...string) bool {
	return slices.Contains(words, string(f.Kind)) || f.Level == Problem && slices.Contains(words, anyProblem)
}

// failing lists the findings that some words name.
func (v *Variant) failing(words ...string) []Finding {
	return slices.DeleteFunc(slices.Clone(v.Findings), func(f Finding) bool { return !f.failsOn(words...) })
}

// untriedFor says why a finding that a word names could have been missed.
func (v *Variant) untriedFor(word string) (reasons []string) {
	for _, kind := range Kinds {
		if word == anyProblem || word == string(kind) {
			reasons = append(reasons, v.Untried(kind)...)
		}
	}
	return sortedOnce(reasons)
}

// Gate words the first finding that --fail-on names, and the first of its words that could not be tried. Each is empty
// if there is none.
func (in *Inspection) Gate(words []string) (failed, untried string) {
	for _, v := range in.Variants {
		if found := v.failing(words...); failed == "" && len(found) > 0 {
			failed = fmt.Sprintf("--fail-on: %s has a finding of the kind %s", v.Name(), found[0].Kind)
		}
		for _, word := range words {
			if reasons := v.untriedFor(word); untried == "" && len(reasons) > 0 {
				untried = fmt.Sprintf("--fail-on %s: not all could be tried on %s: %s", word, v.Name(), reasons[0])
			}
		}
	}
	return failed, untried
}

// checks has a case for each finding that --fail-on names, and one for each of its words that found nothing or could not
// be tried. What else was not tried is a skipped case.
func (in *Inspection) checks(words []string) (checks []render.Check) {
	for _, v := range in.Variants {
		for _, f := range v.failing(words...) {
			name := fmt.Sprintf("%s: %s%s", f.Kind, f.Subject, (&Group{Finding: f}).Where())
			checks = append(checks, render.Check{Class: v.Name(), Name: name, Failure: strings.TrimSpace(f.Text + "\n" + f.advice())})
		}
		for _, word := range words {
			if reasons := v.untriedFor(word); len(reasons) > 0 || len(v.failing(word)) == 0 {
				checks = append(checks, render.Check{Class: v.Name(), Name: "--fail-on " + word, Untold: strings.Join(reasons, "\n")})
			}
		}
		if len(v.Untold) > 0 {
			checks = append(checks, render.Check{Class: v.Name(), Name: "not tried", Skipped: strings.Join(v.Untold, "\n")})
		}
	}
	return checks
}
