package rabbitmq

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
)

// settings are what is in force on a queue, under the keys that a policy has for them.
type settings map[string]any

// lowerWins lists the keys of which a queue takes the lower value when two sources set them.
var lowerWins = []string{"message-ttl", "expires", "max-length", "max-length-bytes", "delivery-limit", "consumer-timeout"}

// policyWins lists the keys for which a policy overrides the argument. For all others the argument wins.
var policyWins = map[kind][]string{quorumKind: {"overflow"}, streamKind: {"max-age", "max-length-bytes"}}

func keyOf(argument string) string { return strings.TrimPrefix(argument, "x-") }

// settingsOf combines a queue's arguments with its policy as the broker does.
func settingsOf(of kind, arguments, policy map[string]any) settings {
	merged := settings{}
	maps.Copy(merged, policy)
	for name, value := range arguments {
		switch key := keyOf(name); {
		case name == key: // the broker passes over an argument without the prefix
		case policy[key] == nil:
			merged[key] = value
		case slices.Contains(policyWins[of], key):
		default:
			merged[key] = lowerOr(key, value, policy[key])
		}
	}
	if of == quorumKind && merged["overflow"] == "reject-publish-dlx" {
		merged["overflow"] = overflows[drivers.DropOldest] // it accepts the value, and logs that it has no such mode
	}
	return merged
}

// lowerOr returns the tighter of two limits, or for a key that is no limit the first. Below zero is none.
func lowerOr(key string, first, second any) any {
	a, _ := first.(int64)
	if b, ok := second.(int64); ok && slices.Contains(lowerWins, key) && b >= 0 && (b < a || a < 0) {
		return second
	}
	return first
}

func (s settings) text(key string) *string {
	if value, ok := s[key].(string); ok {
		return &value
	}
	return nil
}

func (s settings) limit(key string) *int64 {
	if n, ok := s[key].(int64); ok && n >= 0 {
		return &n
	}
	return nil
}

// deadLetters reports whether the queue passes dead letters to an exchange, or may.
func (q *queue) deadLetters() bool { return q.inForce["dead-letter-exchange"] != nil || q.doubt != "" }

// keepsDeadLetters reports whether the queue holds each dead letter until another has confirmed it.
func (q *queue) keepsDeadLetters() bool {
	return q.kind == quorumKind && q.deadLetters() && (q.inForce["dead-letter-strategy"] == "at-least-once" || q.doubt != "")
}

// delays reports whether the queue keeps a returned message aside for a while.
func (q *queue) delays() bool {
	return q.kind == quorumKind && setting(q.inForce, "delayed-retry-type", "disabled") != "disabled"
}

// limits picks out what can explain a missing message.
func (v *vhost) limits(q *queue) drivers.Limits {
	overflow := setting(q.inForce, "overflow", "")
	limits := drivers.Limits{
		TTL:                maxAge(setting(q.inForce, "max-age", "")),
		MaxLength:          q.inForce.limit("max-length"),
		MaxBytes:           q.inForce.limit("max-length-bytes"),
		DeliveryLimit:      q.inForce.limit("delivery-limit"),
		RefusesNew:         strings.HasPrefix(overflow, "reject-publish"),
		DeadLettersRefused: overflow == "reject-publish-dlx",
		TTLAtEntry:         q.kind != streamKind,
		KeepsFinished:      q.kind == streamKind,
		BodiesOnly:         q.kind == classicKind || q.kind == quorumKind && v.olderThan("4.3.0"),
		ReadyOnly:          q.kind != streamKind,
		KeepsDeadLetters:   q.keepsDeadLetters(),
		ByPriority:         q.inForce["max-priority"] != nil || q.kind == quorumKind && !v.olderThan("4.0.0"),
	}
	if q.kind == quorumKind {
		limits.DeliveryLimit = v.deliveryLimit(q)
		limits.LimitsReturns = limits.DeliveryLimit != nil
		limits.FreeRequeues = limits.LimitsReturns && !v.olderThan("4.3.0") && v.requeuesByNackAlone(q)
	}
	if ms := q.inForce.limit("message-ttl"); ms != nil {
		limits.TTL = new(time.Duration(*ms) * time.Millisecond)
	}
	return limits
}

// defaultDeliveryLimit is a quorum queue's from 4.0.
const defaultDeliveryLimit int64 = 20

func (v *vhost) deliveryLimit(q *queue) *int64 {
	limit, set := q.inForce["delivery-limit"].(int64)
	switch old := v.olderThan("4.0.0"); {
	case old && set:
		return new(max(limit, 0)) // below zero is not yet "no limit", and any return is over it
	case !old && !set:
		return new(defaultDeliveryLimit)
	}
	return q.inForce.limit("delivery-limit")
}

// requeuesByNackAlone reports whether the lab's consumers requeue the queue's messages, and none by basic.reject.
func (v *vhost) requeuesByNackAlone(q *queue) bool {
	requeuers := slices.DeleteFunc(slices.Concat(v.cell.Plan.Consumers, v.cell.Plan.Fetches), func(c drivers.Consumer) bool {
		return c.Queue != q.name || !c.Uses.Requeue
	})
	return len(requeuers) > 0 && !slices.ContainsFunc(requeuers, func(c drivers.Consumer) bool { return c.Native["method"] == "reject" })
}

const day = 24 * time.Hour

var ageUnits = map[string]time.Duration{
	"Y": 365 * day, "M": 30 * day, "D": day, "h": time.Hour, "m": time.Minute, "s": time.Second,
}

func maxAge(age string) *time.Duration {
	for suffix, unit := range ageUnits {
		if digits, ok := strings.CutSuffix(age, suffix); ok {
			if n, err := strconv.Atoi(digits); err == nil {
				return new(time.Duration(n) * unit)
			}
		}
	}
	return nil
}
