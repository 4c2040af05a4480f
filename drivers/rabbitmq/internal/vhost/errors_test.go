package vhost

import (
	"errors"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/drivers"
)

func TestOnlyWhatTheBrokerWouldSayAgainIsARefusal(t *testing.T) {
	for _, c := range []struct {
		code              int
		words             string
		calm, underFaults bool
	}{
		{541, "INTERNAL_ERROR - Cannot declare a queue 'queue 'work' in vhost 'v'' on node 'node1@node1': cluster_not_formed", false, false},
		{541, "INTERNAL_ERROR", false, false},
		{541, "INTERNAL_ERROR - Feature `transient_nonexcl_queues` is deprecated.", true, true},
		{320, "CONNECTION_FORCED - broker forced connection closure with reason 'shutdown'", false, false},
		{404, "NOT_FOUND - failed to perform operation on queue 'work' in vhost 'v' due to timeout", false, false},
		{404, "NOT_FOUND - no queue 'work' in vhost 'v'", true, true},
		{406, "PRECONDITION_FAILED - invalid arg 'x-delivery-limit'", true, true},
	} {
		for faults, want := range map[bool]bool{false: c.calm, true: c.underFaults} {
			v := &Vhost{Name: "v", Plan: drivers.Plan{Faults: faults}}
			if _, refused := errors.AsType[*drivers.Refusal](v.Explain(&amqp.Error{Code: c.code, Reason: c.words, Server: true})); refused != want {
				t.Errorf("%q, with faults %v: refused is %v", c.words, faults, refused)
			}
		}
	}
}
