package run

import (
	"errors"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

// failed describes a cell that err ended.
func failed(err error) facts.Observation {
	if refusal, ok := errors.AsType[*drivers.Refusal](err); ok {
		return facts.Observation{Status: facts.Refused, Code: refusal.Code, Reason: refusal.Words}
	}
	if why, ok := errors.AsType[drivers.Unsupported](err); ok {
		return facts.Observation{Status: facts.Unsupported, Reason: string(why)}
	}
	if why, ok := errors.AsType[drivers.Skipped](err); ok {
		return facts.Observation{Status: facts.Skipped, Reason: string(why)}
	}
	if _, ok := errors.AsType[facts.Doubt](err); ok || isUnproved(err) {
		return facts.Observation{Status: facts.Inconclusive, Reason: err.Error()}
	}
	return facts.Observation{Status: facts.Error, Reason: err.Error()}
}

// notStarted describes a cell that never reached its first step. A refusal that early answers the lab's
// own set-up, such as a wrong password, and says nothing about the scenario.
func notStarted(err error) facts.Observation {
	if isRefusal(err) {
		err = errors.New(err.Error())
	}
	return failed(err)
}

// discredit keeps the evidence of a cell whose broker was in trouble, and drops all that it claimed.
func discredit(seen facts.Observation, trouble error) facts.Observation {
	return facts.Observation{
		Status: facts.Error, Reason: trouble.Error(),
		Notes: seen.Notes, Calls: seen.Calls, History: seen.History, Took: seen.Took,
	}
}

func isRefusal(err error) bool {
	_, ok := errors.AsType[*drivers.Refusal](err)
	return ok
}

func isUnproved(err error) bool {
	_, ok := errors.AsType[drivers.Unproved](err)
	return ok
}

// isAnswer tells an error that asking again would only repeat from one that a fault can cause.
func isAnswer(err error) bool {
	status := failed(err).Status
	return status == facts.Refused || status == facts.Unsupported || status == facts.Skipped || isUnproved(err)
}

// detailOf words an error for the history.
func detailOf(err error) facts.Detail {
	seen := failed(err)
	return facts.Detail{Code: seen.Code, Text: seen.Reason}
}
