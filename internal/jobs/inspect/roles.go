package inspect

import (
	"regexp"
	"slices"
	"time"
)

// roles tells what queues and exchanges seem to be for, by the routes that messages took. No outcome rests on it, and
// it hides no problem. It keeps out notes that nobody could act on, such as that the last queue of a dead-letter route
// has none of its own.
type roles struct {
	reached   map[string]bool // queues that a publish or a dead letter entered
	parks     map[string]bool // queues in which messages end up, and that no worker reads
	waits     map[string]bool // queues in which messages only sit out a TTL
	deadOnly  map[string]bool // exchanges that serve dead letters alone
	givenUpTo map[string]bool // queues that take the dead letters of one that workers read
}

// parkingWord settles what the routes cannot: a queue with a TTL may be a delay before the next, or may give up to it.
var parkingWord = regexp.MustCompile(`(?i)(^|[^a-z])(dl[qx]|dead|dead.?letters?|park(ed|ing))($|[^a-z])|(?-i:[a-z](DL[QX]|Dl[qx]|DeadLetter))`)

// longestWait is the longest TTL that is taken for a delay, where nothing else shows that.
const longestWait = time.Hour

func rolesOf(h *vhost) roles {
	r := roles{reached: map[string]bool{}, parks: map[string]bool{}, waits: map[string]bool{}, deadOnly: map[string]bool{}, givenUpTo: map[string]bool{}}
	forDead := map[string]bool{} // the exchanges that workers' queues give up to
	for name, fates := range h.Rejected {
		q := h.Queues[name]
		for _, fate := range fates {
			for _, to := range fate.To {
				r.reached[to] = true
				if q.DeadLetters != nil && to != name && (q.TTL == "" || parkingWord.MatchString(q.DeadLetters.Exchange+" "+to)) {
					r.givenUpTo[to], forDead[q.DeadLetters.Exchange] = true, true
				}
			}
		}
	}
	published := map[string]bool{}
	for name, destination := range h.Destinations {
		for _, queues := range destination.Routes {
			for _, queue := range queues {
				r.reached[queue], published[queue] = true, published[queue] || !forDead[name]
			}
		}
	}
	for name, q := range h.Queues {
		r.parks[name] = q.Notice || q.DeadLetters == nil && r.givenUpTo[name] && !published[name]
	}
	for name, q := range h.Queues {
		ttl, err := time.ParseDuration(q.TTL)
		onward := slices.ContainsFunc(outcomeOf(h.Rejected[name], "any").To, func(to string) bool { return !r.parks[to] })
		r.waits[name] = err == nil && q.DeadLetters != nil && (r.givenUpTo[name] || onward && ttl < longestWait)
	}
	for name := range forDead {
		r.deadOnly[name] = true
		for _, queues := range h.Destinations[name].Routes {
			for _, queue := range queues {
				r.deadOnly[name] = r.deadOnly[name] && (r.parks[queue] || r.waits[queue] && r.givenUpTo[queue])
			}
		}
	}
	return r
}

// of words a queue's role, if it is not one that workers read.
func (r roles) of(queue string) string {
	switch {
	case r.parks[queue]:
		return "parking"
	case r.waits[queue]:
		return "waiting"
	}
	return ""
}

// guesses says what was taken for granted.
func (r roles) guesses() (sentences []string) {
	for role, words := range map[string]string{"parking": "only holds dead letters", "waiting": "only delays messages"} {
		if names := slices.DeleteFunc(sortedKeys(r.parks), func(name string) bool { return r.of(name) != role }); len(names) > 0 {
			sentences = append(sentences, "The lab guessed from the routes that each of these "+words+", and has no worker: "+few(names, 8)+".")
		}
	}
	return sentences
}
