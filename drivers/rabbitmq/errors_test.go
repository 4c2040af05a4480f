package rabbitmq

import (
	"errors"
	"strings"
	"testing"
	"time"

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
			v := &vhost{name: "v", cell: drivers.Cell{Plan: drivers.Plan{Faults: faults}}}
			if _, refused := errors.AsType[*drivers.Refusal](v.explain(&amqp.Error{Code: c.code, Reason: c.words, Server: true})); refused != want {
				t.Errorf("%q, with faults %v: refused is %v", c.words, faults, refused)
			}
		}
	}
}

type notebook struct {
	drivers.Recorder
	notes strings.Builder
}

func (n *notebook) Note(text string) { n.notes.WriteString(text) }

func TestAckTimeoutIsWhatEachVersionHas(t *testing.T) {
	for _, c := range []struct {
		version, target string
		sent            bool
		note            string
	}{
		{"3.10.8", quorumTarget, false, "the node's consumer_timeout"},
		{"4.2.5", classicTarget, true, "once a minute"},
		{"4.2.5", quorumTarget, true, "once a minute"},
		{"4.3.0-rc.1", classicTarget, false, "only a quorum queue"},
		{"4.3.5", classicTarget, false, "only a quorum queue"},
		{"4.3.5", quorumTarget, true, "cancels the consumer"},
	} {
		var evidence notebook
		v := &vhost{server: drivers.Server{Version: c.version}, cell: drivers.Cell{Target: c.target}, evidence: &evidence}
		_, sent := v.arguments(drivers.Queue{Name: "work", AckTimeout: time.Second})["x-consumer-timeout"]
		if note := evidence.notes.String(); sent != c.sent || !strings.Contains(note, c.note) {
			t.Errorf("%s on %s: sent is %v, with the note %q", c.target, c.version, sent, note)
		}
	}
}
