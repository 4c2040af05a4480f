package expression

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

// The verdicts of spread.
const (
	copies       = "copies"
	single       = "single"
	roundRobin   = "round-robin"
	random       = "random"
	skewed       = "skewed"
	undetermined = "undetermined"
)

const (
	// rare is how often each test may mistake a fair random pick for something else. There are six
	// (single, rotation, evenness, and repeats at three distances), so together they stay under one in a million.
	rare = 1e-7
	// chiSquareLevel is stricter than rare, as so far out the chi-square curve is only an approximation.
	chiSquareLevel = rare / 10
	// leastShare is the smallest even share for which that approximation is used.
	leastShare = 30
)

// spread goes by who got which number, as the order of arrival across connections is chance.
func spread(h facts.History, subjects []subject) any {
	type takers struct{ first, count int32 }
	var (
		taken    facts.Table[takers]
		seen     = facts.Tables[bool]{}
		places   = map[facts.Name]int32{} // of the members
		attached = map[facts.Name]bool{}
		newcomer bool
	)
	for event := range eventsOf(h, subjects) {
		switch event.Kind {
		case facts.Joined, facts.Reconnected:
			attached[event.Actor], newcomer = true, true
		case facts.Left, facts.Crashed, facts.Disconnected:
			delete(attached, event.Actor)
		case facts.Delivered:
			if event.Redelivered() || event.N == 0 || *seen.At(event.Actor, event.N) {
				continue
			}
			*seen.At(event.Actor, event.N) = true
			// A member is a consumer that was there when some message was dealt.
			enrol(places, event.Actor)
			if newcomer {
				for name := range attached {
					enrol(places, name)
				}
				newcomer = false
			}
			message := taken.At(event.N)
			message.first, message.count = places[event.Actor], message.count+1
		}
	}
	var picks []int32
	var shared, toAll int
	for _, message := range taken.All() {
		if message.count > 0 {
			picks = append(picks, message.first)
		}
		if message.count > 1 {
			shared++
		}
		if int(message.count) == len(places) {
			toAll++
		}
	}
	switch {
	case len(picks) == 0:
		return undetermined
	case shared == 0:
		return classify(picks, len(places))
	case toAll == len(picks):
		return copies
	}
	return undetermined
}

func enrol(places map[facts.Name]int32, name facts.Name) {
	if _, known := places[name]; !known {
		places[name] = int32(len(places))
	}
}

// classify judges which of the members, counted from 0, got each message.
func classify(picks []int32, members int) string {
	shares := make([]int, members)
	for _, member := range picks {
		shares[member]++
	}
	n, k := float64(len(picks)), float64(members)
	// A fair random pick gives one of so many patterns with a chance of patterns/k^n.
	ifRare := func(logPatterns float64, verdict string) string {
		if logPatterns-n*math.Log(k) < math.Log(rare) {
			return verdict
		}
		return undetermined
	}
	switch {
	case members == 1:
		return single
	case slices.Max(shares) == len(picks):
		return ifRare(math.Log(k), single)
	case slices.Min(shares) > 0 && repeats(picks, members) == len(picks)-members:
		orders, _ := math.Lgamma(k + 1)
		return ifRare(orders, roundRobin)
	case uneven(shares, len(picks)):
		return skewed
	case len(picks) < leastSample(members):
		return undetermined
	}
	// Under a fair pick, the repeats at any one distance are exactly binomial.
	for _, distance := range []int{1, 2, members} {
		if tail(repeats(picks, distance), len(picks)-distance, members) < rare/2 {
			return undetermined
		}
	}
	return random
}

// repeats counts the messages that went to the same member as the one so many before.
func repeats(picks []int32, distance int) (count int) {
	for i := distance; i < len(picks); i++ {
		if picks[i] == picks[i-distance] {
			count++
		}
	}
	return count
}

// uneven reports whether a fair pick would hardly ever give such shares.
func uneven(shares []int, total int) bool {
	members := len(shares)
	if total < leastSample(members) {
		extreme := min(tail(slices.Max(shares), total, members), tail(slices.Min(shares), total, members))
		return extreme < rare/float64(2*members)
	}
	even, chiSquare := float64(total)/float64(members), 0.0
	for _, share := range shares {
		chiSquare += (float64(share) - even) * (float64(share) - even) / even
	}
	return chiSquare > critical(members)
}

func critical(members int) float64 {
	return distuv.ChiSquared{K: float64(members - 1)}.Quantile(1 - chiSquareLevel)
}

// leastSample is how many messages it takes to say random: enough that a member who got none would
// always fail the chi-square test.
func leastSample(members int) int {
	return max(leastShare*members, int(critical(members)*float64(members-1))+1)
}

// tail is the chance of a count so high, or so low, when each trial is a hit one time in odds.
func tail(hits, trials, odds int) float64 {
	p := 1 / float64(odds)
	low := distuv.Binomial{N: float64(trials), P: p}.CDF(float64(hits))
	high := distuv.Binomial{N: float64(trials), P: 1 - p}.CDF(float64(trials - hits))
	return min(low, high)
}
