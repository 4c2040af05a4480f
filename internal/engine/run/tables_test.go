package run

import (
	"reflect"
	"testing"

	"github.com/brokerlab/brokerlab/internal/engine/launch"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
)

func TestEveryWordCanBeRun(t *testing.T) {
	steps, _ := scenario.Language()
	for word, do := range steps {
		if operations[reflect.TypeOf(do)].take == nil {
			t.Errorf("the step %s has no entry in operations", word)
		}
		if fault, isFault := do.(scenario.Fault); isFault && !launch.Knows(fault.Kind) {
			t.Errorf("the fault %s has no entry in package launch", word)
		}
	}
	for _, verb := range scenario.Verbs() {
		if actionHandlers[verb] == nil {
			t.Errorf("the action %s has no entry in actionHandlers", verb)
		}
	}
}
