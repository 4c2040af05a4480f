package inspect

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/brokerlab/brokerlab/drivers/topology"
	"github.com/brokerlab/brokerlab/internal/base/suggest"
)

// The trials, as topology.json and a finding name them.
const (
	rejected = "rejected"
	poison   = "poison"
	expired  = "expired"
	overflow = "overflow"
	restart  = "restart"
	circled  = "circled"
)

func levelOf(problem bool) Level {
	if problem {
		return Problem
	}
	return Note
}

func (f *finder) lost(name string, q topology.ProbedQueue) {
	if q.DeadLetters == nil || q.Log {
		return
	}
	exchange := "the exchange " + q.DeadLetters.Exchange
	if q.DeadLetters.Exchange == "" {
		exchange = "the default exchange"
	}
	lost, outcome := keysThat(f.Rejected[name], topology.EndDropped, topology.EndKept), "the broker drops them and tells nobody"
	if hasFlaw(f.Rejected[name], topology.FlawGivenUp) {
		outcome = "they stay in this queue, where no worker gets them"
	}
	by := func(level Level, flaw topology.Flaw) cause { return cause{flaw, level, rejected, lost[0]} }
	switch {
	case lost == nil:
	case q.DeadLetters.Missing:
		f.add(DeadLettersLost, name, by(Problem, topology.FlawNoExchange), "It sends dead letters to %s, which does not exist, so %s.", exchange, outcome)
	case q.DeadLetters.Key != nil:
		near := ""
		if q.DeadLetters.Exchange == "" {
			near = suggest.Closest(*q.DeadLetters.Key, slices.DeleteFunc(sortedKeys(f.Queues), func(other string) bool { return other == name }))
		}
		if near != "" && near != *q.DeadLetters.Key {
			outcome += `. Is "` + near + `" meant? Then correct the key instead`
		}
		f.add(DeadLettersLost, name, by(Problem, topology.FlawNoRoute),
			`It sends dead letters to %s with the key "%s", which leads to no queue, so %s.`, exchange, *q.DeadLetters.Key, outcome)
	default:
		which, doubt := "Its", ""
		some := len(lost) < len(f.Rejected[name])
		if some {
			which = "Some of its"
		}
		// Whoever puts a message in a delay chooses its key for where it should go next.
		if q.StandIn || (q.Bound || some && f.roles.waits[name]) && !slices.ContainsFunc(lost, spelledOut) {
			doubt = " The lab made up these keys, and guesses that yours differ."
		}
		f.add(DeadLettersLost, name, by(levelOf(doubt == ""), topology.FlawNoRoute),
			"%s dead letters reach %s with a key that leads to no queue (%s), so %s.%s", which, exchange, few(quoted(lost), 3), outcome, doubt)
	}
	if key, found := keyWith(f.Expired[name], topology.FlawQueueExpires); found && q.TTL != "" {
		f.add(DeadLettersLost, name, cause{topology.FlawQueueExpires, Problem, expired, key},
			"While it is unused the queue expires before its messages do, and they are deleted with it, not dead-lettered.")
	}
	if key, found := keyWith(f.Expired[name], topology.FlawCycle); found {
		// A loop has one queue that workers read, and that one is mended.
		f.add(DeadLettersLost, name, cause{topology.FlawCycle, levelOf(!f.yieldsInLoop(name, f.Expired[name][key].Loop)), expired, key},
			"A message that nobody reads expires round a loop that leads back to it, and the broker drops it as a cycle.")
	}
	if keys := sortedKeys(f.Circled[name]); len(keys) > 0 {
		f.add(DeadLettersLost, name, cause{topology.FlawPoisonCycle, Problem, circled, keys[0]},
			"A message that runs out of its %d deliveries enters a retry loop, and the broker drops it as a cycle on its way back.", f.Circled[name][keys[0]].Deliveries)
	}
}

// lostUnrejected finds what a queue's dead-letter route loses only when no worker has rejected the message.
func (f *finder) lostUnrejected(name string, q topology.ProbedQueue) {
	for _, trial := range []string{poison, expired, overflow} {
		fates := f.fates(trial)[name]
		for _, key := range keysThat(fates, topology.EndDropped) {
			said := fates[key].Flaw != "" || trial == poison && f.Circled[name] != nil
			if q.DeadLetters != nil && !q.Log && !said && f.Rejected[name][key].End == topology.EndMoved {
				f.add(DeadLettersLost, name, cause{topology.FlawSelfLoop, Problem, trial, key},
					"%s sends a message back to where it has been, and the broker drops it as a cycle.", losesBy[trial])
				break
			}
		}
	}
}

// yieldsInLoop reports whether another queue of a loop has the same flaw, and is more likely the one that workers read.
func (f *finder) yieldsInLoop(name string, loop []string) bool {
	return slices.ContainsFunc(loop, func(other string) bool {
		return hasFlaw(f.Expired[other], topology.FlawCycle) && duration(f.Queues[other].TTL) > duration(f.Queues[name].TTL)
	})
}

// spelledOut reports whether the files have a key as it is, and the lab did not make it up for a wildcard.
func spelledOut(key string) bool { return key != "" && !strings.Contains(key, topology.AnyWord) }

func (f *finder) copied(name string, q topology.ProbedQueue) {
	fates := f.Rejected[name]
	key, found := keyWhere(fates, func(t topology.Fate) bool { return len(f.workersAmong(name, t.To)) > 1 })
	if !found {
		key, found = keyWhere(fates, func(t topology.Fate) bool { return len(t.To) > 1 })
	}
	if !found {
		return
	}
	// Only a retry is a repeat to the others. A delay, or a second queue that keeps a copy, is meant to fan out.
	to, by, more, meant := fates[key].To, cause{topology.FlawCopied, Note, rejected, key}, "", ""
	switch workers := f.workersAmong(name, to); {
	case q.DeadLetters != nil && q.DeadLetters.KeysIgnored:
		by.flaw, by.level = topology.FlawKeysIgnored, Problem
		more = " The exchange " + q.DeadLetters.Exchange + " is of a type that passes over the keys of its bindings."
	case len(workers) < 2 || !f.roles.waits[name]:
	case f.roles.givenUpTo[name] || fates[key].Loop != nil:
		feeders := slices.DeleteFunc(workers, func(worker string) bool { return !slices.Contains(outcomeOf(f.Rejected[worker], "any").To, name) })
		by.level = levelOf(len(feeders) > 0)
		if len(feeders) == 1 {
			meant = feeders[0]
		}
	default:
		meant = namedAfter(name, workers)
		if meant != "" {
			by.level, more = Problem, " The lab guesses from its name that it holds the retries of "+meant+" alone."
		}
	}
	f.add(Copied, name, by, "One message that it dead-letters enters %d queues: %s.%s", len(to), few(to, 4), more).meant = meant
}

// workersAmong picks the queues that workers read, but for one.
func (f *finder) workersAmong(but string, queues []string) []string {
	return slices.DeleteFunc(slices.Clone(queues), func(to string) bool { return to == but || f.roles.parks[to] || f.Queues[to].Log })
}

// namedAfter returns the longest of some names that another begins or ends with.
func namedAfter(name string, others []string) (longest string) {
	for _, other := range others {
		if len(other) > len(longest) && (strings.HasPrefix(name, other) || strings.HasSuffix(name, other)) {
			longest = other
		}
	}
	return longest
}

func givenUp(t topology.Fate) bool {
	return t.End == topology.EndKept && t.Flaw == topology.FlawGivenUp && t.Noticed == nil
}

func (f *finder) stuck(name string, q topology.ProbedQueue) {
	if key, found := keyWhere(f.Rejected[name], givenUp); found {
		// The problem is that its dead letters are lost, which has a finding of its own.
		f.add(Stuck, name, cause{topology.FlawGivenUp, Note, rejected, key}, "It keeps a rejected message until another queue takes it, and none does.")
	} else if key, found := keyWhere(f.Poison[name], givenUp); found && !q.Notice {
		f.add(Stuck, name, cause{topology.FlawGivenUp, Note, poison, key},
			"After %d deliveries a message is never delivered again. It stays in the stream, and nothing keeps the advisory that says so.", f.Poison[name][key].Deliveries)
	}
}

func (f *finder) endless(name string, q topology.ProbedQueue) {
	if key, found := keyWith(f.Poison[name], topology.FlawNackLoops); found && f.roles.of(name) == "" {
		f.add(Endless, name, cause{topology.FlawNackLoops, Problem, poison, key},
			"Its delivery limit does not count basic.nack, so a message that is always given back that way comes with no end.")
	}
	inLoop, loops := keyWhere(f.Rejected[name], func(t topology.Fate) bool { return t.Loop != nil })
	if f.roles.parks[name] || f.roles.waits[name] && (f.roles.givenUpTo[name] || !loops) {
		return
	}
	ttl := duration(cmp.Or(q.TTL, q.MaxAge))
	key, spins := keyWhere(f.Poison[name], func(t topology.Fate) bool { return t.End == topology.EndLoops && t.Flaw == "" })
	switch by := (cause{topology.FlawPoison, Note, poison, key}); {
	case !spins:
	case q.TTL+q.MaxAge == "":
		f.add(Endless, name, by, "A message that its worker always gives back comes again at once, with no end.")
	case ttl >= longestWait:
		f.add(Endless, name, by, "A message that its worker always gives back comes again at once, and no limit ends that before it expires after %s.", span(ttl.String()))
	}
	switch loop := f.Rejected[name][inLoop].Loop; {
	case !loops:
	case len(loop) == 1:
		f.add(Endless, name, cause{topology.FlawSelfLoop, levelOf(!f.roles.givenUpTo[name]), rejected, inLoop}, "A rejected message comes back to it at once, and nothing in the broker counts the rounds.")
	default:
		f.add(Endless, name, cause{topology.FlawRetryLoop, Note, rejected, inLoop},
			"A rejected message comes back to it through %s, and nothing in the broker counts the rounds.", few(loop[:len(loop)-1], 3))
	}
}

func (f *finder) dropped(name string, q topology.ProbedQueue) {
	if q.DeadLetters != nil && !q.Log {
		return
	}
	var reasons []string
	var causes []cause
	look := func(trial string, flaw topology.Flaw, words string) {
		fates := f.fates(trial)[name]
		key, found := keyWhere(fates, func(t topology.Fate) bool { return t.End == topology.EndDropped && t.Flaw != topology.FlawQueueExpires })
		if found {
			reasons, causes = append(reasons, words), append(causes, cause{cmp.Or(flaw, fates[key].Flaw, topology.FlawNoDeadLetters), Note, trial, key})
		}
	}
	say := func(format string) {
		if causes != nil {
			found := f.add(Dropped, name, causes[0], format, strings.Join(reasons, ", or "))
			found.causes = append(found.causes, causes[1:]...)
		}
		reasons, causes = nil, nil
	}
	if key, found := keyWith(f.Poison[name], topology.FlawNoAcknowledges); found {
		f.add(Dropped, name, cause{topology.FlawNoAcknowledges, Note, poison, key}, "It takes no acks, so a message that a worker fails on never comes again.")
	} else if !f.roles.parks[name] {
		look(rejected, topology.FlawNoDeadLetters, "is rejected")
		look(poison, topology.FlawSpent, "runs out of deliveries")
	} else if keys := keysThat(f.Poison[name], topology.EndDropped); keys != nil {
		f.add(Dropped, name, cause{topology.FlawParkedGets, Problem, poison, keys[0]},
			`It holds dead letters, and deletes one that has been looked at and put back %d times, as by "get and requeue".`, f.Poison[name][keys[0]].Deliveries)
	}
	const noRoute = "It has no dead-letter route, and drops a message that %s."
	retains := hasFlaw(f.Expired[name], topology.FlawRetention) || hasFlaw(f.Overflow[name], topology.FlawRetention)
	if retains {
		say(noRoute)
	}
	look(expired, "", "is older than "+span(cmp.Or(q.TTL, q.MaxAge)))
	look(overflow, "", "is the oldest when it is full")
	if retains {
		say("Read or not, a message is removed when it %s.")
	}
	say(noRoute)
}

func (f *finder) deleted(name string, q topology.ProbedQueue) {
	if q.Deleted == "" {
		return
	}
	key, _ := keyWith(f.Expired[name], topology.FlawQueueExpires)
	what := "with the messages that it holds, and dead-letters none"
	if key == "" && q.TTL == "" {
		what = "and forgets its place in the stream"
	}
	// With a TTL it is either empty by then, or has the worse finding that its dead letters are lost.
	meant := q.Temporary || q.Log && duration(q.Deleted) >= 24*time.Hour || q.TTL != "" && (key == "" || q.DeadLetters != nil)
	f.add(Deleted, name, cause{topology.FlawQueueExpires, levelOf(!meant), expired, key}, "When it has had no worker for %s, the broker deletes it, %s.", span(q.Deleted), what)
}

func (f *finder) fills(name string, q topology.ProbedQueue) {
	if key, found := keyWith(f.Overflow[name], topology.FlawFills); found {
		stream, _, _ := strings.Cut(name, "/")
		if _, said := f.places[[2]string{string(Fills), stream}]; !said {
			f.add(Fills, stream, cause{topology.FlawFills, Problem, overflow, key},
				"Acked messages count towards its limit, so it fills however fast its workers are, and then refuses every publish for good.").onDestination = !q.Unread
		}
	}
	if key, found := keyWith(f.Overflow[name], topology.FlawTurnsAway); found {
		kind := Dropped
		if f.roles.parks[name] && q.TTL == "" {
			kind = Fills
		}
		f.add(kind, name, cause{topology.FlawTurnsAway, Note, overflow, key}, "When it is full it refuses the dead letters that come to it, and the broker drops them.")
	}
}

func (f *finder) unreachable(name string, q topology.ProbedQueue) {
	switch {
	case f.roles.reached[name] || q.Bound || q.Unread || q.StandIn:
	case f.Rejected[name] == nil:
		f.add(Unreachable, name, cause{flaw: topology.FlawUnreachable, level: Problem}, "No binding, subject or dead-letter route in the files leads a message to it.")
	default:
		f.add(Unreachable, name, cause{flaw: topology.FlawUnreachable, level: Note}, "No binding leads to it, so it gets only what is sent to its name.")
	}
}

func (f *finder) volatile(name string) {
	if keys := keysThat(f.Restart[name], topology.EndDropped); keys != nil {
		f.add(Volatile, name, cause{topology.FlawVolatile, levelOf(!f.Queues[name].Temporary), restart, keys[0]}, "After a restart, a confirmed message that it held was gone.")
	}
}

func (f *finder) policy(name string, record topology.PolicyRecord) {
	if record.Skipped != nil {
		why := " (" + strings.Join(record.ItsTerms, ", ") + ")"
		if record.Unfit != nil {
			why = ", as that type of queue has no " + few(quoted(record.Unfit), 3)
		}
		f.add(PolicyIgnored, name, cause{flaw: topology.FlawPolicySkipped, level: Problem},
			"It should win on %s, and the broker applies none of it there%s.", few(record.Skipped, 3), why)
	}
	if !record.InForce && len(record.Outdone) > 0 {
		var winners []string
		for _, winner := range record.Outdone {
			winners = append(winners, winner)
		}
		madeUp := !slices.ContainsFunc(sortedKeys(record.Outdone), func(queue string) bool { return !f.Queues[queue].StandIn })
		f.add(PolicyIgnored, name, cause{flaw: topology.FlawPolicyOutdone, level: levelOf(!madeUp)},
			"It matches %s, and is in force on no queue: %s wins there.", few(sortedKeys(record.Outdone), 3), few(sortedOnce(winners), 3))
	}
}

func (f *finder) destination(name string, destination topology.Destination) {
	missed := slices.DeleteFunc(sortedKeys(destination.Routes), func(key string) bool { return len(destination.Routes[key]) > 0 })
	if len(missed) == 0 || f.roles.deadOnly[name] {
		return
	}
	named := slices.IndexFunc(missed, spelledOut)
	key := missed[max(named, 0)]
	// A log can still be read later, by a consumer that no file has.
	isLog := false
	for queue, q := range f.Queues {
		isLog = isLog || q.Log && strings.HasPrefix(queue, name+"/")
	}
	noReader := cause{topology.FlawNoReader, levelOf(named >= 0 && !isLog), "", key}
	var found *Finding
	switch {
	case destination.Stream && f.Queues[name].Unread:
		found = f.add(Dropped, name, cause{topology.FlawNoConsumer, Problem, "", key}, "It has no consumer, and keeps only what one wants, so it confirms and drops all that is sent.")
	case destination.Stream && destination.Keeps:
		found = f.add(Stuck, name, noReader, "It keeps messages that no consumer's filter takes, such as those to %s.", key)
	case destination.Stream:
		found = f.add(Stuck, name, noReader, "No consumer's filter takes a message to %s, so the stream confirms it and drops it.", key)
	case len(missed) == len(destination.Routes) && !destination.Unseen:
		found = f.add(Unroutable, name, cause{topology.FlawUnroutable, Note, "", key}, "Every publish to it is confirmed, and reaches no queue.")
	default:
		found = f.add(Unroutable, name, cause{topology.FlawUnroutable, Note, "", key}, "A publish that matches none of its bindings is confirmed, and reaches no queue.")
	}
	found.onDestination = true
}
