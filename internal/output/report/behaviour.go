package report

import (
	"maps"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

// The fields of a cell's behaviour. A fact's is its name after FactPrefix.
const (
	StatusField   = "status"
	CodeField     = "code"
	EmulatedField = "emulated"
	FactPrefix    = "facts."
)

// Behaviour is all of a cell that can count as a difference, by field. Figures vary, and a refusal's words
// name the cell's namespace, so neither is in it. A field that is absent is null.
func (r *Result) Behaviour() map[string]facts.Value {
	b := map[string]facts.Value{StatusField: string(r.Status), EmulatedField: r.Emulated}
	if r.Code != "" {
		b[CodeField] = r.Code
	}
	for name, value := range r.Facts {
		if value != nil {
			b[FactPrefix+name] = value
		}
	}
	return b
}

// Agrees says whether two cells behaved alike. It is the one rule for "differs", between targets, between
// versions and against a baseline.
func (r *Result) Agrees(other *Result) bool {
	return maps.EqualFunc(r.Behaviour(), other.Behaviour(), facts.Equal)
}
