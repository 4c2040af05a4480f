package run

import (
	"errors"

	"github.com/brokerlab/brokerlab/internal/engine/calls"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

// notStarted describes a cell that never reached its first step. A refusal that early answers the lab's
// own set-up, such as a wrong password, and says nothing about the scenario.
func notStarted(err error) facts.Observation {
	if calls.IsRefusal(err) {
		err = errors.New(err.Error())
	}
	return calls.Failed(err)
}

// discredit keeps the evidence of a cell whose broker was in trouble, and drops all that it claimed.
func discredit(seen facts.Observation, trouble error) facts.Observation {
	return facts.Observation{
		Status: facts.Error, Reason: trouble.Error(),
		Notes: seen.Notes, Calls: seen.Calls, History: seen.History, Took: seen.Took,
	}
}
