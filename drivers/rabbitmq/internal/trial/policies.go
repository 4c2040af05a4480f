package trial

import (
	"context"
	"errors"
	"maps"
	"math"
	"regexp"
	"slices"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/definitions"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/manage"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/queue"
	"github.com/brokerlab/brokerlab/drivers/topology"
)

const (
	trialPolicy = "brokerlab-probe"
	topPriority = math.MaxInt64 >> 12 // still exact as a JSON number
)

// contest is the policies, or the operator policies, of which one at most applies to a queue.
type contest struct {
	kind, resource, suffix string
	policies               []definitions.Policy
}

// policyTrial finds the policies that lose to another, or that the broker passes over.
type policyTrial struct {
	api  *manage.Client
	site *site
}

// readPolicies asks which policy has won on each queue, and which queues the losers match.
func (t *policyTrial) readPolicies(ctx context.Context) error {
	for _, c := range []contest{
		{"policy", "policies", "", t.site.loaded.Policies},
		{"operator policy", "operator-policies", topology.OperatorPolicy, t.site.loaded.OperatorPolicies},
	} {
		if len(c.policies) == 0 {
			continue
		}
		if err := t.judge(ctx, c); errors.Is(err, errNoWinners) {
			for _, policy := range c.policies {
				t.site.Seen.Policies[policy.Name+c.suffix] = topology.PolicyRecord{Why: err.Error()}
			}
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (t *policyTrial) judge(ctx context.Context, c contest) error {
	winners, err := t.winners(ctx, c)
	if err != nil {
		return err
	}
	exchanges, err := t.api.Exchanges(ctx)
	if err != nil {
		return err
	}
	inForce, policies := map[string]bool{}, map[string]definitions.Policy{}
	for _, policy := range c.policies {
		if !t.site.loaded.absent[object{c.kind, policy.Name}] {
			policies[policy.Name] = policy
		}
	}
	for _, x := range exchanges {
		inForce[x.Policy] = c.suffix == "" && policies[x.Policy].ServesExchanges()
	}
	for name, winner := range winners {
		inForce[winner] = true
		if described := t.site.Seen.Queues[name]; c.suffix == "" {
			described.Policy = winner
			t.site.Seen.Queues[name] = described
		}
	}
	for _, name := range slices.Sorted(maps.Keys(policies)) {
		policy := policies[name]
		shouldWin := func(queue string) bool {
			return winners[queue] == "" || policies[winners[queue]].Priority < policy.Priority
		}
		// Asking costs the broker a pass over all queues, so a pattern that Go can read is tried here first.
		pattern, unreadable := regexp.Compile(policy.Pattern)
		suspect := func(queue string) bool {
			return winners[queue] != name && (!inForce[name] || shouldWin(queue)) && (unreadable != nil || pattern.MatchString(queue))
		}
		if policy.ApplyTo == "exchanges" || !slices.ContainsFunc(t.site.names, suspect) {
			continue
		}
		matched, err := t.matchedBy(ctx, c, policy, "max-length-bytes", definitions.Unlimited) // every type of queue has that key
		if err != nil {
			return err
		}
		record := topology.PolicyRecord{InForce: inForce[name], Outdone: map[string]string{}, ItsTerms: slices.Sorted(maps.Keys(policy.Definition))}
		for _, queue := range slices.DeleteFunc(matched, func(queue string) bool { return winners[queue] == name }) {
			if shouldWin(queue) {
				record.Skipped = append(record.Skipped, queue)
			} else {
				record.Outdone[queue] = winners[queue]
			}
		}
		if record.Unfit, err = t.unfitKeys(ctx, c, policy, record); err != nil {
			return err
		}
		if len(record.Skipped)+len(record.Outdone) > 0 {
			t.site.Seen.Policies[name+c.suffix] = record
		}
	}
	return nil
}

// unfitKeys tries each key of a policy by itself, on the queues that the broker skipped it for.
func (t *policyTrial) unfitKeys(ctx context.Context, c contest, policy definitions.Policy, record topology.PolicyRecord) (unfit []string, err error) {
	if record.Skipped == nil {
		return nil, nil
	}
	for _, key := range record.ItsTerms {
		matched, err := t.matchedBy(ctx, c, policy, key, policy.Definition[key])
		if _, needsAnother := errors.AsType[*drivers.Refusal](err); needsAnother {
			continue
		} else if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(record.Skipped, func(queue string) bool { _, has := slices.BinarySearch(matched, queue); return !has }) {
			unfit = append(unfit, key)
		}
	}
	return unfit, nil
}

var errNoWinners = errors.New("this version does not say where an operator policy is in force")

// winners gives the policy of each queue, once every queue has answered.
func (t *policyTrial) winners(ctx context.Context, c contest) (winners map[string]string, err error) {
	winners = map[string]string{}
	if c.suffix != "" {
		queues, err := t.api.Queues(ctx)
		for _, q := range queues {
			if q.Effective == nil {
				return nil, errNoWinners
			}
			winners[q.Name] = q.OperatorPolicy
		}
		return winners, err
	}
	return winners, kit.Until(ctx, func() (bool, error) {
		totals, err := t.api.Totals(ctx)
		for _, q := range totals {
			if own := t.site.queues[q.Name]; own != nil && (q.Ready.Known || own.Kind == queue.Stream) { // a stream gives no counts
				winners[q.Name] = q.Policy
			}
		}
		return len(winners) == len(t.site.queues), err
	})
}

// matchedBy sets a policy with the same pattern and one key for a moment, which outranks all.
func (t *policyTrial) matchedBy(ctx context.Context, c contest, policy definitions.Policy, key string, value any) ([]string, error) {
	policy.Priority, policy.Definition = topPriority, map[string]any{key: value}
	if err := t.api.PutNamed(ctx, c.resource, trialPolicy, bodyOf(policy)); err != nil {
		return nil, err
	}
	winners, err := t.winners(ctx, c)
	if err != nil {
		return nil, err
	}
	matched := slices.DeleteFunc(slices.Clone(t.site.names), func(queue string) bool { return winners[queue] != trialPolicy })
	return matched, t.api.DeleteNamed(ctx, c.resource, trialPolicy)
}
