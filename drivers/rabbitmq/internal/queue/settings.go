package queue

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/vhost"
)

// Settings are what is in force on a queue, under the keys that a policy has for them.
type Settings map[string]any

// lowerWins lists the keys of which a queue takes the lower value when two sources set them.
var lowerWins = []string{"message-ttl", "expires", "max-length", "max-length-bytes", "delivery-limit", "consumer-timeout"}

// policyWins lists the keys for which a policy overrides the argument. For all others the argument wins.
var policyWins = map[Kind][]string{Quorum: {"overflow"}, Stream: {"max-age", "max-length-bytes"}}

func keyOf(argument string) string { return strings.TrimPrefix(argument, "x-") }

// settingsOf combines a queue's arguments with its policy as the broker does.
func settingsOf(of Kind, arguments, policy map[string]any) Settings {
	merged := Settings{}
	maps.Copy(merged, policy)
	for name, value := range arguments {
		switch key := keyOf(name); {
		case name == key: // the broker ignores an argument without the prefix
		case policy[key] == nil:
			merged[key] = value
		case slices.Contains(policyWins[of], key):
		default:
			merged[key] = lowerOr(key, value, policy[key])
		}
	}
	if of == Quorum && merged["overflow"] == "reject-publish-dlx" {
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

// Text returns a setting that is a text, or nil.
func (s Settings) Text(key string) *string {
	if value, ok := s[key].(string); ok {
		return &value
	}
	return nil
}

// Limit returns a setting that is a limit, or nil for none.
func (s Settings) Limit(key string) *int64 {
	if n, ok := s[key].(int64); ok && n >= 0 {
		return &n
	}
	return nil
}

// DeadLetters reports whether the queue passes dead letters to an exchange, or may.
func (q *Queue) DeadLetters() bool { return q.InForce["dead-letter-exchange"] != nil || q.Doubt != "" }

// KeepsDeadLetters reports whether the queue holds each dead letter until another has confirmed it.
func (q *Queue) KeepsDeadLetters() bool {
	return q.Kind == Quorum && q.DeadLetters() && (q.InForce["dead-letter-strategy"] == "at-least-once" || q.Doubt != "")
}

// Delays reports whether the queue keeps a returned message aside for a while.
func (q *Queue) Delays() bool {
	return q.Kind == Quorum && kit.Setting(q.InForce, "delayed-retry-type", "disabled") != "disabled"
}

// Limits picks out what can explain a missing message.
func (q *Queue) Limits(v *vhost.Vhost) drivers.Limits {
	overflow := kit.Setting(q.InForce, "overflow", "")
	limits := drivers.Limits{
		TTL:                q.InForce.MaxAge(),
		MaxLength:          q.InForce.Limit("max-length"),
		MaxBytes:           q.InForce.Limit("max-length-bytes"),
		DeliveryLimit:      q.InForce.Limit("delivery-limit"),
		RefusesNew:         strings.HasPrefix(overflow, "reject-publish"),
		DeadLettersRefused: overflow == "reject-publish-dlx",
		TTLAtEntry:         q.Kind != Stream,
		KeepsFinished:      q.Kind == Stream,
		BodiesOnly:         q.Kind == Classic || q.Kind == Quorum && v.OlderThan("4.3.0"),
		ReadyOnly:          q.Kind != Stream,
		KeepsDeadLetters:   q.KeepsDeadLetters(),
		ByPriority:         q.InForce["max-priority"] != nil || q.Kind == Quorum && !v.OlderThan("4.0.0"),
	}
	if q.Kind == Quorum {
		limits.DeliveryLimit = q.deliveryLimit(v)
		limits.LimitsReturns = limits.DeliveryLimit != nil
		limits.FreeRequeues = limits.LimitsReturns && !v.OlderThan("4.3.0") && q.requeuesByNackAlone(v.Plan)
	}
	if ms := q.InForce.Limit("message-ttl"); ms != nil {
		limits.TTL = new(time.Duration(*ms) * time.Millisecond)
	}
	return limits
}

// defaultDeliveryLimit is a quorum queue's from 4.0.
const defaultDeliveryLimit int64 = 20

func (q *Queue) deliveryLimit(v *vhost.Vhost) *int64 {
	limit, set := q.InForce["delivery-limit"].(int64)
	switch old := v.OlderThan("4.0.0"); {
	case old && set:
		return new(max(limit, 0)) // below zero is not yet "no limit", and any return is over it
	case !old && !set:
		return new(defaultDeliveryLimit)
	}
	return q.InForce.Limit("delivery-limit")
}

// requeuesByNackAlone reports whether the lab's consumers requeue the queue's messages, and none by basic.reject.
func (q *Queue) requeuesByNackAlone(plan drivers.Plan) bool {
	requeuers := slices.DeleteFunc(slices.Concat(plan.Consumers, plan.Fetches), func(c drivers.Consumer) bool {
		return c.Queue != q.Name || !c.Uses.Requeue
	})
	return len(requeuers) > 0 && !slices.ContainsFunc(requeuers, func(c drivers.Consumer) bool { return c.Native["method"] == "reject" })
}

const day = 24 * time.Hour

var ageUnits = map[string]time.Duration{
	"Y": 365 * day, "M": 30 * day, "D": day, "h": time.Hour, "m": time.Minute, "s": time.Second,
}

// MaxAge returns a stream's longest retention, or nil.
func (s Settings) MaxAge() *time.Duration {
	age := kit.Setting(s, "max-age", "")
	for suffix, unit := range ageUnits {
		if digits, ok := strings.CutSuffix(age, suffix); ok {
			if n, err := strconv.Atoi(digits); err == nil {
				return new(time.Duration(n) * unit)
			}
		}
	}
	return nil
}

// PassesOn reports whether a message that enters the queue can make it dead-letter one before any count shows that.
func (q *Queue) PassesOn(plan drivers.Plan) bool {
	ttl := q.InForce.Limit("message-ttl")
	return q.Doubt != "" || ttl != nil && *ttl < time.Second.Milliseconds() || q.InForce["max-length"] != nil || q.InForce["max-length-bytes"] != nil ||
		slices.ContainsFunc(plan.Publishings, func(p drivers.Publishing) bool { return p.TTL != nil })
}
