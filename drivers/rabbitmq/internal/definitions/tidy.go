package definitions

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/drivers/internal/jsonfile"
)

// Unlimited is a max-length-bytes that no queue reaches. Every type of queue has that key, so it serves for a
// policy that must win and do nothing.
const Unlimited = int64(1) << 60

// numberKeys gives a stand-in for each setting that must be a number, where a file has only a placeholder.
var numberKeys = map[string]int64{
	"message-ttl": 60_000, "expires": 86_400_000, "max-length": 1000, "max-length-bytes": 1 << 20, "delivery-limit": 5,
	"max-priority": 5, "consumer-timeout": 1_800_000, "quorum-initial-group-size": 1, "initial-cluster-size": 1,
	"stream-max-segment-size-bytes": 1 << 20, "ha-params": 1, "max-in-memory-length": 1000,
}

// nameKeys are the settings in which a placeholder stands for a name, and so can stay as it is.
var nameKeys = []string{"dead-letter-exchange", "dead-letter-routing-key", "alternate-exchange"}

const federationOf = "the federation links of the policy "

// tidy fills in what an import would, and takes out what the lab never loads.
func (v *Vhost) tidy() {
	v.Queues = slices.DeleteFunc(v.Queues, func(q Queue) bool {
		if strings.HasPrefix(q.Name, "amq.") {
			v.LeftOut = append(v.LeftOut, "queues whose names begin with amq., which an import passes over too")
		}
		return strings.HasPrefix(q.Name, "amq.")
	})
	v.Exchanges = slices.DeleteFunc(v.Exchanges, func(x Exchange) bool { return x.Name == "" || strings.HasPrefix(x.Name, "amq.") })
	v.Bindings = slices.DeleteFunc(v.Bindings, func(b Binding) bool {
		return b.Source == "" || !b.ToExchange() && strings.HasPrefix(b.Destination, "amq.")
	})
	for i := range v.Queues {
		q := &v.Queues[i]
		q.Durable, q.AutoDelete, q.Arguments = q.Durable.or(true), q.AutoDelete.or(false), v.fill(q.Arguments)
		if asked := q.Type; asked != "" && asked != v.TypeOf(*q) && !jsonfile.Placeholder.MatchString(asked) {
			v.Changed = append(v.Changed, `An import takes a queue's type from "x-queue-type", and passes over "type"; so did the lab.`)
		}
		q.Type = ""
	}
	for i := range v.Exchanges {
		x := &v.Exchanges[i]
		x.Durable, x.AutoDelete, x.Internal, x.Arguments = x.Durable.or(true), x.AutoDelete.or(false), x.Internal.or(false), v.fill(x.Arguments)
	}
	for i := range v.Bindings {
		v.Bindings[i].DestinationType = cmp.Or(v.Bindings[i].DestinationType, "queue")
	}
	for _, policies := range [][]Policy{v.Policies, v.OperatorPolicies} {
		for i := range policies {
			v.tidyPolicy(&policies[i])
		}
	}
	v.LeftOut, v.Changed = sortedOnce(v.LeftOut), sortedOnce(v.Changed)
}

func sortedOnce(list []string) []string { return slices.Compact(slices.Sorted(slices.Values(list))) }

func (v *Vhost) tidyPolicy(p *Policy) {
	p.ApplyTo, p.Definition = cmp.Or(p.ApplyTo, "all"), v.fill(p.Definition)
	// A name keeps its placeholder, so a pattern that has the same one must match that text.
	p.Pattern = jsonfile.Placeholder.ReplaceAllStringFunc(p.Pattern, regexp.QuoteMeta)
	had := len(p.Definition)
	maps.DeleteFunc(p.Definition, func(key string, _ any) bool { return strings.HasPrefix(key, "federation-") })
	if len(p.Definition) < had {
		v.LeftOut = append(v.LeftOut, federationOf+p.Name)
		if len(p.Definition) == 0 { // it still keeps other policies out
			p.Definition["max-length-bytes"] = Unlimited
		}
	}
}

// fill gives a value to each setting that is only a placeholder. The lab's own environment plays no part.
func (v *Vhost) fill(settings jsonfile.Table) jsonfile.Table {
	filled := jsonfile.Table{}
	for key, value := range settings {
		fallback, open := jsonfile.Open(value)
		standIn, isNumber := numberKeys[strings.TrimPrefix(key, "x-")]
		switch {
		case !open || slices.Contains(nameKeys, strings.TrimPrefix(key, "x-")):
			filled[key] = value
		case fallback != nil:
			filled[key] = fallback
			v.Changed = append(v.Changed, fmt.Sprintf("Where %s is %s, the lab took the default.", key, value))
		case isNumber:
			filled[key] = standIn
			v.Changed = append(v.Changed, fmt.Sprintf("Where %s is %s, the lab took %d.", key, value, standIn))
		default:
			v.Changed = append(v.Changed, fmt.Sprintf("Where %s is %s, the lab left it unset.", key, value))
		}
	}
	return filled
}
