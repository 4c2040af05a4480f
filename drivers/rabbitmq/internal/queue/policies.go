package queue

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/manage"
)

// Listed is one of the broker's queues, with the policies in force on it.
type Listed struct {
	manage.Queue
	doubt string
}

// MayHavePolicies reports whether anything but a queue's own arguments can apply to it.
func (d *Directory) MayHavePolicies() bool {
	return d.vhost.Plan.Live || d.vhost.Server.Attached != nil || d.vhost.Plan.Settings || d.putPolicy.Load()
}

// List asks the broker for its queues and their policies.
func (d *Directory) List(ctx context.Context) (map[string]Listed, error) {
	queues, err := d.vhost.API.Queues(ctx)
	if err != nil {
		return nil, err
	}
	var resolver *policyResolver
	if d.MayHavePolicies() && slices.ContainsFunc(queues, func(q manage.Queue) bool { return q.Effective == nil }) {
		if resolver, err = readPolicies(ctx, d.vhost.API); err != nil {
			return nil, err
		}
	}
	byName := make(map[string]Listed, len(queues))
	for _, q := range queues {
		entry := Listed{Queue: q}
		if q.Effective == nil && resolver != nil {
			entry.Effective, entry.doubt = resolver.effective(q)
		}
		byName[q.Name] = entry
	}
	return byName, nil
}

// policyResolver serves the versions that give a queue's merged policies only with statistics, which lag.
// They do say at once which policy has won. Which operator policy has, the lab must work out.
type policyResolver struct {
	policies, operators []manage.Policy
	winners             map[string]string // by queue
}

func readPolicies(ctx context.Context, api *manage.Client) (b *policyResolver, err error) {
	b = &policyResolver{winners: map[string]string{}}
	if b.operators, err = api.OperatorPolicies(ctx); err != nil {
		return nil, err
	}
	slices.SortFunc(b.operators, func(x, y manage.Policy) int { return cmp.Compare(y.Priority, x.Priority) })
	if b.policies, err = api.Policies(ctx); err != nil || len(b.policies) == 0 {
		return b, err
	}
	totals, err := api.Totals(ctx)
	for _, q := range totals {
		if q.Ready.Known {
			b.winners[q.Name] = q.Policy
		}
	}
	return b, err
}

func definitionOf(policies []manage.Policy, name string) manage.Table {
	if i := slices.IndexFunc(policies, func(p manage.Policy) bool { return p.Name == name }); i >= 0 {
		return policies[i].Definition
	}
	return nil
}

func (r *policyResolver) effective(q manage.Queue) (merged manage.Table, doubt string) {
	winner, answered := r.winners[q.Name]
	merged = manage.Table{}
	maps.Copy(merged, definitionOf(r.policies, winner))
	operator, doubt := r.operatorOf(q)
	for key, value := range operator {
		merged[key] = lowerOr(key, value, merged[key])
	}
	if !answered && len(r.policies) > 0 {
		doubt = q.Name + " did not say which policy it had"
	}
	return merged, doubt
}

// operatorKeys gives, for the keys on which all versions agree, the queue types that have them. The broker
// passes over a policy with a key that the queue's type lacks.
var operatorKeys = map[string][]Kind{
	"max-length-bytes": {Classic, Quorum, Stream},
	"max-length":       {Classic, Quorum},
	"message-ttl":      {Classic, Quorum},
	"expires":          {Classic, Quorum},
	"overflow":         {Classic, Quorum},
	"delivery-limit":   {Quorum},
}

var appliesTo = map[Kind]string{Classic: "classic_queues", Quorum: "quorum_queues", Stream: "streams"}

func (r *policyResolver) operatorOf(q manage.Queue) (definition manage.Table, doubt string) {
	var winner *manage.Policy
	for i, p := range r.operators {
		if winner != nil && p.Priority < winner.Priority {
			break
		}
		fits, sure := slices.Contains([]string{"all", "queues", appliesTo[Kind(q.Type)]}, p.ApplyTo), true
		for key := range p.Definition {
			kinds, known := operatorKeys[key]
			fits, sure = fits && (!known || slices.Contains(kinds, Kind(q.Type))), sure && known
		}
		matches, err := regexp.MatchString(p.Pattern, q.Name) // the broker's patterns have more, such as look-ahead
		switch {
		case !fits, err == nil && !matches:
		case err != nil || !sure || winner != nil:
			return nil, fmt.Sprintf("this version of the broker does not say whether the operator policy %s is in force on %s", p.Name, q.Name)
		default:
			winner, definition = &r.operators[i], p.Definition
		}
	}
	return definition, ""
}
