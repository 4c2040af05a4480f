package definitions

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/brokerlab/brokerlab/drivers/topology"
)

// mostDeliveries is the highest max_deliver that a trial waits out.
const mostDeliveries = 50

// defaultIdle is how long the server keeps a consumer that is not durable and has no client.
const defaultIdle = 5 * time.Second

// AsFiled is the settings of a consumer that a trial changes, as the file has them.
type AsFiled struct {
	MaxDeliver int
	Idle       time.Duration // after which the server deletes it, or 0
}

// AsFiled returns those settings for each queue. It must precede [Account.Fit].
func (a *Account) AsFiled() map[string]AsFiled {
	limits, all := map[string]Entry{}, map[string]AsFiled{}
	for _, stream := range a.Streams {
		config, _ := stream.Config["consumer_limits"].(map[string]any)
		limits[stream.Name()] = Entry{Config: config}
	}
	for _, c := range a.Consumers {
		idle := time.Duration(cmp.Or(c.number("inactive_threshold"), limits[c.Stream].number("inactive_threshold")))
		if c.text("durable_name") == "" {
			idle = cmp.Or(idle, defaultIdle)
		}
		all[c.Queue()] = AsFiled{int(c.number("max_deliver")), max(idle, 0)}
	}
	return all
}

// Fit makes the account fit for some nodes, and for a probe if there is one.
func (a *Account) Fit(nodes int, probe topology.Probe) {
	for _, e := range slices.Concat(a.Streams, a.Consumers) {
		if replicas, _ := e.Config["num_replicas"].(int64); replicas > int64(nodes) && replicas <= 5 {
			e.Config["num_replicas"] = int64(nodes)
			a.say("Streams and consumers that ask for more replicas have %d, one for each node of the trial.", nodes)
		}
		if placement, _ := e.Config["placement"].(map[string]any); len(placement) > 0 {
			a.say("The trial has none of your clusters or tags, so the lab left out each placement.")
		}
		delete(e.Config, "placement")
	}
	if probe != "" {
		a.fitForProbe(probe)
	}
	slices.Sort(a.Changed)
	a.Changed = slices.Compact(a.Changed)
}

// mostBytes keeps a stream from being refused for the size of this machine, as the server reserves max_bytes up front.
const mostBytes = int64(1 << 20)

func (a *Account) fitForProbe(probe topology.Probe) {
	workQueues := map[string]bool{}
	for _, stream := range a.Streams {
		workQueues[stream.Name()] = stream.text("retention") == "workqueue"
		if stream.number("max_bytes") > mostBytes {
			stream.Config["max_bytes"] = mostBytes
		}
		limits, _ := stream.Config["consumer_limits"].(map[string]any)
		delete(limits, "inactive_threshold")
		a.open(stream)
	}
	for _, c := range a.Consumers {
		if c.Config["pause_until"] != nil {
			delete(c.Config, "pause_until")
			a.say("Consumers that are paused start at once in the trial.")
		}
		// A work queue refuses such a start, and the trial must get that refusal.
		if strings.HasPrefix(c.text("deliver_policy"), "by_start_") && !workQueues[c.Stream] {
			maps.DeleteFunc(c.Config, func(key string, _ any) bool { return strings.HasPrefix(key, "opt_start_") })
			c.Config["deliver_policy"] = "all"
			a.say("Consumers that start at a sequence or a time start at once in the trial.")
		}
		if backoff, _ := c.Config["backoff"].([]any); cmp.Or(c.number("max_deliver"), -1) > int64(max(mostDeliveries, len(backoff))+1) {
			c.Config["max_deliver"] = int64(max(mostDeliveries, len(backoff)) + 1)
			a.say("The lab cut each max_deliver above 50 to a little over 50, and added the rest to the deliveries that it counted.")
		}
		if probe == topology.ProbeRestart && c.text("ack_policy") != "none" && c.text("ack_policy") != "" {
			// A kill can undo the last acks, and the trial must then wait out the ack wait.
			c.Config["ack_wait"] = int64(time.Second)
			delete(c.Config, "backoff")
		}
		if c.number("inactive_threshold") > 0 || c.text("durable_name") == "" {
			c.Config["inactive_threshold"] = int64(time.Hour) // the probe's client comes and goes
		}
	}
}

// open takes from a stream what would keep a trial's messages out of it.
func (a *Account) open(stream Entry) {
	if stream.Config["sealed"] == true {
		delete(stream.Config, "sealed")
		a.say("A stream is sealed only after it has been filled, so the lab tried %s as it was before that.", stream.Name())
	}
	if stream.Config["allow_msg_counter"] == true {
		delete(stream.Config, "allow_msg_counter")
		a.say("The stream %s takes only counters, and the lab tried it with plain messages.", stream.Name())
	}
	sources, _ := stream.Config["sources"].([]any)
	for _, origin := range append(slices.Clone(sources), stream.Config["mirror"]) {
		if from, _ := origin.(map[string]any); (Entry{Config: from}).number("opt_start_seq") > 1 || from["opt_start_time"] != nil {
			maps.DeleteFunc(from, func(key string, _ any) bool { return strings.HasPrefix(key, "opt_start_") })
			a.say("Mirrors and sources that start at a sequence or a time start at once in the trial.")
		}
	}
}

func (e Entry) number(key string) int64 {
	number, _ := e.Config[key].(int64)
	return number
}
