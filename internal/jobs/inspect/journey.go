package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/drivers/topology"
)

// hop is one thing that happened to a message.
type hop struct {
	Text string
	Tone string // "bad" where the message was lost
}

// trials gives each trial's fates, and what was done in it.
var trials = map[string]struct {
	fates func(*vhost) topology.Fates
	done  string
}{
	"rejected": {func(h *vhost) topology.Fates { return h.Rejected }, "A worker rejected it, without requeue."},
	"poison":   {func(h *vhost) topology.Fates { return h.Poison }, "A worker gave it back each time that it came."},
	"expired":  {func(h *vhost) topology.Fates { return h.Expired }, "Nobody read it in time."},
	"overflow": {func(h *vhost) topology.Fates { return h.Overflow }, "The queue was filled past its limit."},
	"restart":  {func(h *vhost) topology.Fates { return h.Restart }, "The node was killed, and started again."},
	"circled":  {func(h *vhost) topology.Fates { return h.Circled }, "A worker gave it back until it ran out of deliveries, and it went round."},
}

// journeys tells where the messages of one vhost went.
type journeys struct {
	*vhost
	entered map[[2]string]string // by queue and key, the first destination that led there
}

func journeysOf(h *vhost) *journeys {
	w := &journeys{h, map[[2]string]string{}}
	for _, forDeadLetters := range []bool{false, true} {
		for _, name := range sortedKeys(h.Destinations) {
			if h.roles.deadOnly[name] != forDeadLetters {
				continue
			}
			for key, queues := range h.Destinations[name].Routes {
				for _, queue := range queues {
					at := [2]string{queue, key}
					w.entered[at] = cmp.Or(w.entered[at], name)
				}
			}
		}
	}
	return w
}

// of is the journey of the message that shows a finding. It is nil if no one message does.
func (w *journeys) of(f Finding) []hop {
	if f.onDestination {
		queues, tried := w.Destinations[f.Subject].Routes[f.key]
		if !tried || len(queues) > 0 {
			return nil
		}
		return []hop{{Text: fmt.Sprintf("A publish to %s with %s was confirmed.", f.Subject, keyWords(f.key))}, {"It entered no queue.", "bad"}}
	}
	trial, known := trials[f.trial]
	if !known {
		return nil
	}
	fate, made := trial.fates(w.vhost)[f.Subject][f.key]
	if !made {
		return nil
	}
	key, byNack := strings.CutSuffix(f.key, " (basic.nack)")
	first := fmt.Sprintf("A message with %s was in %s.", keyWords(key), f.Subject)
	if destination := w.entered[[2]string{f.Subject, key}]; destination != "" {
		first = fmt.Sprintf("A publish to %s with %s entered %s.", destination, keyWords(key), f.Subject)
	} else if key == "" || standsForAny(key) {
		first = fmt.Sprintf("A message was in %s.", f.Subject)
	}
	hops := []hop{{Text: first}, {Text: trial.done}}
	if byNack {
		hops[1].Text += " It used basic.nack."
	}
	if fate.Deliveries > 1 {
		hops = append(hops, hop{Text: fmt.Sprintf("It came %d times.", fate.Deliveries)})
	}
	left := fate.End == topology.EndMoved || fate.End == topology.EndDropped && f.Kind == DeadLettersLost
	if route := w.Queues[f.Subject].DeadLetters; route != nil && left && f.trial != "restart" && fate.Flaw != topology.FlawQueueExpires {
		hops = append(hops, hop{Text: "Its dead-letter route is " + routeWords(route, key) + "."})
	}
	return append(hops, endOf(fate))
}

// standsForAny reports whether a fate's key is the drivers' label for one that makes no difference.
func standsForAny(key string) bool { return key == "any key" || key == "any subject" }

func keyWords(key string) string {
	switch {
	case key == "":
		return "an empty key"
	case standsForAny(key):
		return key
	}
	return `the key "` + key + `"`
}

// keyAfter is the key that a message has as a dead letter.
func keyAfter(route *topology.DeadLetters, key string) string {
	if route != nil && route.Key != nil {
		return *route.Key
	}
	return key
}

func routeWords(route *topology.DeadLetters, key string) string {
	exchange := "the exchange " + route.Exchange
	if route.Exchange == "" {
		exchange = "the default exchange"
	}
	if route.Missing {
		return exchange + ", which does not exist"
	}
	return exchange + ", with " + keyWords(keyAfter(route, key))
}

func endOf(fate topology.Fate) hop {
	switch {
	case fate.End == topology.EndDropped:
		return hop{"It was then in no queue.", "bad"}
	case len(fate.Loop) > 0:
		return hop{"It came back by way of " + few(fate.Loop, mostSubjects) + ".", "warn"}
	case fate.End == topology.EndMoved:
		return hop{Text: "It entered " + few(fate.To, mostSubjects) + "."}
	case fate.End == topology.EndLoops:
		return hop{"It was still coming when the lab stopped.", "warn"}
	case fate.End == topology.EndKept:
		return hop{Text: "The broker still kept it."}
	case fate.End == topology.EndRefused:
		return hop{"The broker refused the publish.", "warn"}
	}
	return hop{"The lab could not tell what became of it: " + fate.Why + ".", "warn"}
}

// lossAhead words a loss that an outcome does not show by itself: of some keys, or further on where nobody reads.
func (w *journeys) lossAhead(queue, trial string) string {
	fates := trials[trial].fates(w.vhost)[queue]
	if lost := keysThat(fates, topology.EndDropped); len(lost) == len(fates) {
		return ""
	} else if len(lost) > 0 {
		return "lost with " + few(quoted(lost), 2)
	}
	if trial == "poison" && keysThat(w.Circled[queue], topology.EndDropped) != nil {
		return "then dropped on its way back"
	}
	for _, key := range sortedKeys(fates) {
		if last := w.expiresIn(queue, key, fates[key], map[string]bool{queue: true}); last != "" {
			return "then dropped when it expires in " + last
		}
	}
	return ""
}

// expiresIn follows a dead letter through the queues in which it expires, and names the one that drops the last copy.
func (w *journeys) expiresIn(from, key string, fate topology.Fate, passed map[string]bool) (last string) {
	key = keyAfter(w.Queues[from].DeadLetters, key)
	for _, queue := range fate.To {
		next, tried := w.Expired[queue][key]
		if all := w.Expired[queue]; !tried && len(all) > 0 {
			if first := sortedKeys(all)[0]; standsForAny(first) || len(keysThat(all, topology.EndDropped)) == len(all) {
				next = all[first]
			}
		}
		switch {
		case passed[queue]:
			return ""
		case next.End == topology.EndDropped:
			last = queue
		default:
			passed[queue] = true
			last = w.expiresIn(queue, key, next, passed)
			if last == "" {
				return ""
			}
		}
	}
	return last
}

// lostKeys lists the keys with which a queue's dead letters were lost.
func (w *journeys) lostKeys(queue string) (keys []string) {
	for _, fates := range []topology.Fates{w.Rejected, w.Poison, w.Expired, w.Overflow} {
		for _, key := range keysThat(fates[queue], topology.EndDropped) {
			keys = append(keys, keyAfter(w.Queues[queue].DeadLetters, key))
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}
