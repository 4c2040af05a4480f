package definitions

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/brokerlab/brokerlab/drivers/internal/jsonfile"
	"github.com/brokerlab/brokerlab/drivers/topology"
)

// TypeOf returns the type that a queue asks for, itself or through its vhost.
func (v *Vhost) TypeOf(q Queue) string {
	asked, _ := q.Arguments["x-queue-type"].(string)
	if !q.Durable.On() || q.AutoDelete.On() { // the broker passes over a default that cannot be so
		return cmp.Or(asked, "classic")
	}
	return cmp.Or(asked, v.Vhosts[0].DefaultQueueType, "classic")
}

// Convert makes each classic queue one of another type, and drops the keys of classic mirroring.
func (v *Vhost) Convert(queueType string) {
	for _, q := range v.Queues {
		if v.TypeOf(q) == "classic" {
			q.Arguments["x-queue-type"] = queueType
		}
	}
	v.eachTable(func(settings jsonfile.Table, prefix string) {
		maps.DeleteFunc(settings, func(key string, _ any) bool { return strings.HasPrefix(key, prefix+"ha-") })
	})
	emptied := func(p Policy) bool { return len(p.Definition) == 0 }
	v.Policies, v.OperatorPolicies = slices.DeleteFunc(v.Policies, emptied), slices.DeleteFunc(v.OperatorPolicies, emptied)
}

// eachTable visits the arguments of each queue and the definition of each policy, with the prefix of their keys.
func (v *Vhost) eachTable(visit func(settings jsonfile.Table, prefix string)) {
	for _, q := range v.Queues {
		visit(q.Arguments, "x-")
	}
	for _, p := range slices.Concat(v.Policies, v.OperatorPolicies) {
		visit(p.Definition, "")
	}
}

// What a trial scales to.
const (
	putOff      = int64(24 * time.Hour / time.Millisecond) // is added to a timer that must not run out
	longest     = int64(10 * 365 * 24 * time.Hour / time.Millisecond)
	shortestTTL = 100
	// leastLength leaves room for what is on its way to a consumer, which a limit does not count.
	leastLength   = 20
	leastBytes    = 128 << 10
	roomy         = 1 << 30 // a limit that a trial of something else never meets
	mostPatient   = 50      // a higher delivery limit is scaled down
	streamSegment = 16 << 10
)

var streamAge = regexp.MustCompile(`^[1-9][0-9]*[YMDhms]$`)

// Scale is how a vhost was changed for a trial.
type Scale struct {
	AutoDeleted map[string]bool // the queues that are so no longer

	ttls, expires, deliveries map[int64]int64
}

// DeliveryLimit returns what the file has for a delivery-limit that is in force.
func (s Scale) DeliveryLimit(scaled int64) int64 { return cmp.Or(s.deliveries[scaled], scaled) }

// TTL returns what the file has for a message-ttl that is in force.
func (s Scale) TTL(scaled int64) time.Duration { return original(s.ttls, scaled) }

// Expires returns what the file has for an expires that is in force.
func (s Scale) Expires(scaled int64) time.Duration { return original(s.expires, scaled) }

func original(originals map[int64]int64, scaled int64) time.Duration {
	if ms, changed := originals[scaled]; changed {
		scaled = ms
	}
	return time.Duration(scaled) * time.Millisecond
}

// Scale makes the limits that some trials are about small, and puts off the timers that would disturb them. Values
// that compete keep their order, and one that the broker would refuse stays as it is.
func (v *Vhost) Scale(probe topology.Probe) (s Scale) {
	later := func(ms int64) int64 { return min(ms+putOff, longest) }
	s.expires = v.replace("expires", 1, longest, later)
	if probe == topology.ProbeExpiry {
		all := v.values("message-ttl", true)
		s.ttls = v.replace("message-ttl", 0, longest, func(ms int64) int64 { return shortestTTL + rank(ms, all)/2 })
		if v.shortenStreams() || len(s.ttls) > 0 {
			v.Changed = append(v.Changed, "To see messages expire, the lab cut each TTL and age to about a second or less, in the same order.")
		}
	} else {
		s.ttls = v.replace("message-ttl", 0, longest, later)
	}
	if probe == topology.ProbePaths {
		if length, bytes := v.shrink("max-length", leastLength), v.shrink("max-length-bytes", leastBytes); length || bytes {
			v.Changed = append(v.Changed, "To see queues overflow, the lab set each limit to about 20 messages or 128 KiB, in the same order.")
		}
	} else {
		v.shrink("max-length", roomy)
		v.shrink("max-length-bytes", roomy)
	}
	limits := slices.DeleteFunc(v.values("delivery-limit", true), func(n int64) bool { return n <= mostPatient })
	s.deliveries = v.replace("delivery-limit", mostPatient+1, Unlimited-1, func(n int64) int64 { return mostPatient + 1 + rank(n, limits)/2 })
	if len(limits) > 0 {
		v.Changed = append(v.Changed, "The lab cut each delivery limit above 50 to a little over 50, in the same order, and added the rest to the deliveries that it counted.")
	}
	if probe == topology.ProbeRestart {
		return s
	}
	s.AutoDeleted = map[string]bool{}
	for i, q := range v.Queues {
		switch v.TypeOf(q) {
		case "classic":
			if q.AutoDelete.On() { // the trial's own consumer comes and goes
				v.Queues[i].AutoDelete, q.Arguments["x-queue-type"], s.AutoDeleted[q.Name] = Is(false), "classic", true
			}
		case "stream": // it drops whole segments only
			q.Arguments["x-stream-max-segment-size-bytes"] = cmp.Or[any](q.Arguments["x-stream-max-segment-size-bytes"], int64(streamSegment))
		}
	}
	v.replace("stream-max-segment-size-bytes", 1, 3e9, func(int64) int64 { return streamSegment })
	return s
}

// shrink sets each value of a limit to a little over least. An argument competes with policies alone.
func (v *Vhost) shrink(key string, least int64) (some bool) {
	rivals := v.values(key, false)
	return len(v.replace(key, 0, Unlimited-1, func(n int64) int64 { return least + rank(n, rivals) })) > 0
}

func (v *Vhost) shortenStreams() (some bool) {
	v.eachTable(func(settings jsonfile.Table, prefix string) {
		if age, _ := settings[prefix+"max-age"].(string); streamAge.MatchString(age) {
			settings[prefix+"max-age"], some = "1s", true
		}
	})
	return some
}

// values lists, in order, what the policies set a key to, and with arguments the queues too.
func (v *Vhost) values(key string, arguments bool) (values []int64) {
	v.eachTable(func(settings jsonfile.Table, prefix string) {
		if n, ok := settings[prefix+key].(int64); ok && (arguments || prefix == "") {
			values = append(values, n)
		}
	})
	slices.Sort(values)
	return slices.Compact(values)
}

// rank is odd for one of the values, and even for a number between two.
func rank(n int64, among []int64) int64 {
	place, found := slices.BinarySearch(among, n)
	if found {
		return 2*int64(place) + 1
	}
	return 2 * int64(place)
}

// replace changes each value of a key that is within bounds, and returns the old values by the new.
func (v *Vhost) replace(key string, least, most int64, with func(int64) int64) map[int64]int64 {
	originals := map[int64]int64{}
	v.eachTable(func(settings jsonfile.Table, prefix string) {
		if n, ok := settings[prefix+key].(int64); ok && n >= least && n <= most {
			settings[prefix+key], originals[with(n)] = with(n), n
		}
	})
	return originals
}
