package rabbitmq_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq"
)

const classic, quorum, streams = "rabbitmq-classic", "rabbitmq-quorum", "rabbitmq-stream"

// says fails unless err has the words, or is nil when there are none.
func says(t *testing.T, input any, err error, words string) {
	t.Helper()
	if err == nil && words != "" || err != nil && (words == "" || !strings.Contains(err.Error(), words)) {
		t.Errorf("%+v: got %v, want %q", input, err, words)
	}
}

func TestCheckCall(t *testing.T) {
	checker := rabbitmq.Broker()
	for path, words := range map[string]string{
		"/api/queues/{vhost}":                       "",
		"/policies/{vhost}/ttl":                     "",
		"/api/queues/{vhost}/a..b?columns=name":     "",
		"/api/queues/quorum/{vhost}/work/status":    "",
		"/api/queues":                               "outside",
		"/api/queues/%2F/work":                      "outside",
		"/api/queues/{vhost}x/work":                 "outside",
		"/api/queues/other?x=/{vhost}":              "outside",
		"/api/users/{vhost}":                        "outside",
		"/api/vhosts/{vhost}":                       "outside",
		"/api/parameters/shovel/{vhost}/out":        "outside",
		"/api/definitions/{vhost}":                  "outside",
		"//elsewhere/api/queues/{vhost}":            "outside",
		"/api/queues/{vhost}/../other":              `".."`,
		"/api/queues/{vhost}/%2e%2e/other":          `".."`,
		"/api/queues/{vhost}/work%2F..%2F..%2Fmore": `".."`,
		"/api/queues/{vhost}/50%":                   "not a valid",
		"/api/queues/{vhost}/a#b":                   "not a valid",
	} {
		says(t, path, checker.CheckCall(drivers.Call{Path: path}), words)
	}
	const policy = "/api/policies/{vhost}/p"
	for _, c := range []struct {
		call  drivers.Call
		words string
	}{
		{drivers.Call{Subject: "$JS.API.INFO"}, "not a subject"},
		{drivers.Call{Method: "CONNECT", Path: policy}, "method must be"},
		{drivers.Call{Method: "put", Path: policy, Body: []byte(`{"vhost": "{vhost}"}`)}, ""},
		{drivers.Call{Method: "PUT", Path: policy, Body: []byte(`{"vhost": "/"}`)}, "body's vhost"},
	} {
		says(t, c.call, checker.CheckCall(c.call), c.words)
	}
}

func TestCheckNative(t *testing.T) {
	type m = map[string]any
	for _, c := range []struct {
		target, step string
		native       m
		words        string
	}{
		{quorum, "queue", m{"arguments": m{"x-anything": "goes", "x-queue-type": nil}}, ""},
		{quorum, "queue", m{"args": m{}}, "takes arguments, binding, exchange"},
		{quorum, "queue", m{"exchange": "direct"}, "exchange must be a map"},
		{quorum, "queue", m{"exchange": m{"kind": "direct"}}, `"exchange.kind"`},
		{quorum, "queue", m{"binding": m{"keys": []any{"a", int64(1)}}}, "list of texts"},
		{quorum, "queue", m{"policy": nil}, `unknown setting "policy"`},
		{classic, "queue", m{"policy": nil}, ""},
		{classic, "consumer", m{"subscriptions": int64(0)}, "from 1 to 100"},
		{classic, "fetch", m{"arguments": m{}}, "takes method"},
		{quorum, "consumer", m{"method": "recover"}, "nack or reject"},
		{streams, "consumer", m{"protocol": m{}}, "amqp or stream"},
		{streams, "publish", m{"producer": "app", "publishing_id": int64(1)}, ""},
	} {
		says(t, c, rabbitmq.Broker().CheckNative(c.target, c.step, c.native), c.words)
	}
}

func TestSupports(t *testing.T) {
	consumer := func(c drivers.Consumer) drivers.Plan { return drivers.Plan{Consumers: []drivers.Consumer{c}} }
	rejects := drivers.Uses{Reject: true}
	for _, c := range []struct {
		plan          drivers.Plan
		queue, stream string
	}{
		// What a queue type lacks is for the broker to say.
		{drivers.Plan{Queues: []drivers.Queue{{Exclusive: true, MaxPriority: new(int64(999)), TTL: new(time.Second)}}}, "", ""},
		{consumer(drivers.Consumer{Uses: rejects}), "", "no requeue or reject"},
		{consumer(drivers.Consumer{Uses: rejects, Native: drivers.Native{"protocol": "amqp"}}), "", ""},
		{consumer(drivers.Consumer{Uses: drivers.Uses{DelayedRequeue: true}}), "with a delay", "no requeue"},
		{consumer(drivers.Consumer{Prefetch: 70000}), "65535", ""},
		{consumer(drivers.Consumer{AutoAck: true, StopAfter: 1}), "cannot stop", ""},
		{drivers.Plan{Publishings: []drivers.Publishing{{Priority: new(int64(256))}}}, "0 to 255", "0 to 255"},
		{drivers.Plan{Publishings: []drivers.Publishing{{TTL: new(time.Microsecond)}}}, "milliseconds", "milliseconds"},
		{drivers.Plan{Topology: drivers.Topology{Clusters: []int{1, 1}}}, "gateways", "gateways"},
	} {
		for target, words := range map[string]string{classic: c.queue, quorum: c.queue, streams: c.stream} {
			err := rabbitmq.Broker().Driver.Supports(drivers.Cell{Target: target, Plan: c.plan})
			says(t, c.plan, err, words)
			if _, ok := errors.AsType[drivers.Unsupported](err); err != nil && !ok {
				t.Errorf("%v is not an Unsupported", err)
			}
		}
	}
}

func TestCheckUpgrade(t *testing.T) {
	for _, c := range []struct{ from, to, words string }{
		{"4.2.5", "4.3.5", ""},
		{"3.13.7", "4.2.5", ""},
		{"4.3.0", "4.3.5", ""},
		{"4.2.5", "9.0.0", ""}, // nothing is known against it
		{"4.1.3", "4.3.5", "only from 4.2"},
		{"3.10.8", "3.12.13", "only from 3.11"},
	} {
		err := rabbitmq.Broker().Recipe.CheckUpgrade(c.from, c.to)
		says(t, c, err, c.words)
		if _, ok := errors.AsType[drivers.Skipped](err); err != nil && !ok {
			t.Errorf("%v is not a Skipped", err)
		}
	}
}
