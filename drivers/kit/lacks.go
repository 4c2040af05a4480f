package kit

import (
	"errors"

	"github.com/brokerlab/brokerlab/drivers"
)

// Lacks gathers the reasons why a cell cannot run, for a driver's Supports. Its zero value is ready.
type Lacks struct {
	ofProtocol, ofDriver error // the first of each
}

// Unsupported enters a reason if the plan asks for something that the protocol has no way to ask.
func (l *Lacks) Unsupported(asked bool, reason drivers.Unsupported) {
	if asked {
		l.Add(reason)
	}
}

// Skipped enters a reason if the plan asks for something that the broker has and the driver lacks.
func (l *Lacks) Skipped(asked bool, reason drivers.Skipped) {
	if asked {
		l.Add(reason)
	}
}

// Add enters the result of another check, which may be nil.
func (l *Lacks) Add(reason error) {
	first := &l.ofDriver
	if _, ok := errors.AsType[drivers.Unsupported](reason); ok {
		first = &l.ofProtocol
	}
	if *first == nil {
		*first = reason
	}
}

// Err returns the first reason, or nil. What the protocol lacks comes before what only the driver does, as it would hold
// for any driver.
func (l *Lacks) Err() error {
	if l.ofProtocol != nil {
		return l.ofProtocol
	}
	return l.ofDriver
}
