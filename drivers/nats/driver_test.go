package nats_test

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats"
)

// checkError fails unless err says the words, or is nil when there are none.
func checkError(t *testing.T, input any, err error, words string) {
	t.Helper()
	if (err == nil) != (words == "") || err != nil && !strings.Contains(err.Error(), words) {
		t.Errorf("%+v: got %v, want %q", input, err, words)
	}
}

func TestCheckCall(t *testing.T) {
	checker := nats.Broker()
	for subject, words := range map[string]string{
		"$JS.API.STREAM.INFO.orders":   "",
		"$JS.API.INFO":                 "",
		"$SYS.REQ.ACCOUNT.PING.CONNZ":  "",
		"orders.created":               "",
		"":                             "needs a subject",
		"orders created":               "white space",
		"$SYS.REQ.SERVER.PING":         "outside",
		"$SYS.REQ.ACCOUNT.other.CONNZ": "outside",
		"$JS.API.META.LEADER.STEPDOWN": "outside",
		"$JS.API.ACCOUNT.PURGE.other":  "outside",
		"$JS.hub.API.STREAM.NAMES":     "outside",
	} {
		checkError(t, subject, checker.CheckCall(drivers.Call{Subject: subject}), words)
	}
	checkError(t, "HTTP", checker.CheckCall(drivers.Call{Method: "GET", Path: "/api/queues"}), "not method or path")
}

func TestCheckNative(t *testing.T) {
	type section = map[string]any
	for _, c := range []struct {
		target, step string
		native       drivers.Native
		words        string
	}{
		{"nats-jetstream", "queue", drivers.Native{"stream": section{"anything": "goes"}}, ""},
		{"nats-jetstream", "queue", drivers.Native{"arguments": section{}}, "takes consumer, stream"},
		{"nats-jetstream", "queue", drivers.Native{"stream": "interest"}, "stream must be a map"},
		{"nats-jetstream", "queue", drivers.Native{"stream": section{"name": "other"}}, "name cannot be set"},
		{"nats-jetstream", "queue", drivers.Native{"stream": section{"max_age": math.Inf(1)}}, "JSON"},
		{"nats-jetstream", "consumer", drivers.Native{"pull": section{"batch": int64(1)}}, "use prefetch"},
		{"nats-jetstream", "fetch", drivers.Native{"double_ack": "yes"}, "true or false"},
		{"nats-core", "consumer", drivers.Native{"pending_msgs": int64(1)}, ""},
		{"nats-core", "consumer", drivers.Native{"pending_msgs": 1.5}, "whole number"},
		{"nats-core", "queue", drivers.Native{"stream": section{}}, "no native settings"},
	} {
		checkError(t, c, nats.Broker().CheckNative(c.target, c.step, c.native), c.words)
	}
}

func TestSupports(t *testing.T) {
	queues := func(queues ...drivers.Queue) drivers.Plan { return drivers.Plan{Queues: queues} }
	all := drivers.Queue{Name: "all", Topics: []string{"a.>"}}
	limitsOfTheLab := []string{"disagree", "whole account", "one stream", "is not *"}
	for _, c := range []struct {
		plan            drivers.Plan
		core, jetStream string
	}{
		{queues(all, drivers.Queue{Name: "some", Topics: []string{"a.b"}, AckTimeout: 1}), "", ""},
		{queues(all, drivers.Queue{Name: "short", Topics: []string{"a.b"}, MaxLength: new(int64(1))}), "no length", "disagree"},
		{queues(all, drivers.Queue{Name: "short", Topics: []string{"b.b"}, MaxLength: new(int64(1))}), "no length", ""},
		{queues(all, drivers.Queue{Name: "all", Topics: []string{"a.>"}, Durable: true}), "", ""},
		{queues(all, drivers.Queue{Name: "sharded", Topics: []string{"a.*"}, Shards: 2}), "whole account", "one stream"},
		{queues(drivers.Queue{Name: "sharded", Topics: []string{"a.b"}, Shards: 2}), "is not *", "is not *"},
		{queues(drivers.Queue{Name: "a.b", Topics: []string{"a.b"}}), "", "one word"},
		{drivers.Plan{Requests: []drivers.Publishing{{Topic: "a"}}}, "", "cannot reply"},
		{drivers.Plan{Fetches: []drivers.Consumer{{Name: "once", Queue: "all"}}}, "nothing to fetch", ""},
	} {
		for target, words := range map[string]string{"nats-core": c.core, "nats-jetstream": c.jetStream} {
			err := nats.Broker().Driver.Supports(drivers.Cell{Target: target, Plan: c.plan})
			checkError(t, c.plan, err, words)
			_, unsupported := errors.AsType[drivers.Unsupported](err)
			_, skipped := errors.AsType[drivers.Skipped](err)
			if labs := slices.Contains(limitsOfTheLab, words); err != nil && (skipped != labs || unsupported == labs) {
				t.Errorf("%v is a %T", err, err)
			}
		}
	}
}
