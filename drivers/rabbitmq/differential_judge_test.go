package rabbitmq_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

// tally counts what a trial covered, by name.
type tally map[string]int

// judge holds a cell's facts to what an oracle saw.
type judge struct {
	*oracle
	t     *testing.T
	facts map[string]facts.Value
	tally tally
}

func (j judge) times(fact string, n int) int {
	list, _ := j.facts[fact].([]any)
	return len(slices.DeleteFunc(slices.Clone(list), func(item any) bool { return item != n }))
}

func (j judge) keeps(test func(sighting) bool) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(j.kept)), test)
}

// unseen is how many messages a queue counted, and handed to nobody.
func (j judge) unseen(queue string) int {
	count := j.counted[queue].all
	for s := range j.kept {
		if s.queue == queue {
			count--
		}
	}
	return count
}

func (j judge) checkQueue(queue string) {
	count, unseen := j.counted[queue], j.unseen(queue)
	if stored := j.facts["stored_"+queue]; !j.deleted[queue] && stored != count.all {
		j.t.Errorf("%s: stored is %v, and the broker counted %+v", queue, stored, count)
	}
	if unseen < 0 {
		j.t.Errorf("%s: the oracle saw %d more messages than it counted", queue, -unseen)
	}
	j.tally["counts"]++
	j.tally["dead letters that a queue kept"] += count.all - count.ready - count.unacked
	j.tally["messages that expired as they were read, and were dropped"] += max(0, unseen-(count.all-count.ready-count.unacked))

	fates := map[int]string{}
	for fate, numbers := range j.facts[queue].(map[string]any) {
		for _, n := range numbers.([]any) {
			if fates[n.(int)] = fate; !slices.Contains(j.routed[queue], n.(int)) {
				j.t.Errorf("%s: message %d is %s, but the broker did not route it there", queue, n, fate)
			}
		}
	}
	var inferred, outranked int // of the messages that nobody got: those that are stored, and those whose fate comes before that
	for _, n := range j.routed[queue] {
		switch allowed := j.allowed(queue, n); {
		case !slices.Contains(allowed, fates[n]):
			j.t.Errorf("%s: message %d is %q, want %v", queue, n, fates[n], allowed)
		case len(allowed) == 1:
			j.tally["fates known exactly"]++
		default:
			j.tally["fates known as one of several"]++
		}
		switch {
		case j.keeps(func(s sighting) bool { return s.n == n && s.queue == queue }):
		case fates[n] == "stored":
			inferred++
		case fates[n] == "dead_lettered":
			outranked++
		}
	}
	fed := slices.ContainsFunc(j.queues, func(q string) bool { return q != queue && j.deadLetters[q] && !j.deadEnds[q] })
	if inferred > max(unseen, 0) || inferred+outranked < unseen && !fed {
		j.t.Errorf("%s: %d messages that nobody got are stored, and the broker counted %d", queue, inferred, unseen)
	}
}

// allowed lists the fates that fit what the oracle saw of a message that was routed to a queue.
func (j judge) allowed(queue string, n int) []string {
	in := func(s sighting) bool { return s.n == n && s.queue == queue }
	beyond := func(s sighting) bool { return s.n == n && s.cameFrom(queue) }
	withConsumer := j.lastDelivered(queue, j.counted[queue].unacked)
	if j.consumers[queue].does == "block" && len(withConsumer) > 0 {
		if slices.ContainsFunc(withConsumer[1:], in) {
			j.tally["messages in a buffer at the end"]++
		}
		withConsumer = withConsumer[:1] // its handler has the first
	}
	switch acks := j.times("acked_"+queue, n); {
	case acks > 1:
		return []string{"duplicated"}
	case acks == 1:
		return []string{"done"}
	case slices.ContainsFunc(withConsumer, in):
		return []string{"held"}
	case j.keeps(beyond):
		return []string{"dead_lettered"}
	}
	allowed := []string{"stored"}
	if !j.keeps(in) {
		allowed = j.allowedIfMissing(queue, n)
	}
	// A dead letter may have gone no further than a client's buffer, or be among what another queue handed to nobody.
	if slices.ContainsFunc(j.queues, func(q string) bool {
		return slices.ContainsFunc(j.delivered[q], beyond) || q != queue && j.deadLetters[queue] && j.unseen(q) > 0
	}) {
		allowed = append(allowed, "dead_lettered")
	}
	return allowed
}

func (j judge) allowedIfMissing(queue string, n int) (allowed []string) {
	purged := slices.ContainsFunc(j.purged, func(s sighting) bool { return s.n == n && (s.queue == queue && s.diedIn == "" || s.cameFrom(queue)) })
	deliveries := len(slices.DeleteFunc(slices.Clone(j.delivered[queue]), func(s sighting) bool { return s.n != n }))
	spent := j.quorum[queue] && deliveries > j.returns[queue]
	if spent {
		j.tally["messages out of deliveries"]++
	}
	if j.unseen(queue) > 0 && !purged && (j.keepsDead[queue] || j.mortal[n] || j.shortLived[queue]) {
		allowed = append(allowed, "stored")
	}
	switch {
	case j.times("refused", n) > 0:
		return append(allowed, "refused")
	case purged, j.deadEnds[queue]:
		return append(allowed, "lost")
	case j.blind[queue]:
	case !j.limited[queue] && !j.mortal[n] && !spent && j.times("rejected_"+queue, n) == 0:
		return allowed // the broker itself has lost it
	case !j.deadLetters[queue]:
		return append(allowed, "discarded")
	}
	return append(allowed, "discarded", "lost") // it had cause to leave, and nothing shows whether another queue took it
}
