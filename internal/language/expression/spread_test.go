package expression

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/evidence/facts/factstest"
)

// dealt delivers the messages newest first, since the order of arrival must not matter.
func dealt(members int, count int32, pick func(n int) int) *factstest.Story {
	s := factstest.New().Queue("q", drivers.Limits{})
	for i := range members {
		s.Join("q", "m-"+strconv.Itoa(i))
	}
	s.Publish(count, "q")
	for n := count; n > 0; n-- {
		s.Did(facts.Delivered, "m-"+strconv.Itoa(pick(int(n))), n)
	}
	return s
}

func TestSpread(t *testing.T) {
	dice := rand.New(rand.NewPCG(1, 2))
	fair := func(int) int { return dice.IntN(3) }
	inTurn := func(n int) int { return n % 3 }
	first := func(int) int { return 0 }
	for name, c := range map[string]struct {
		story *factstest.Story
		want  string
	}{
		"nothing":                {dealt(3, 0, first), undetermined},
		"one member":             {dealt(1, 1, first), single},
		"one takes all":          {dealt(3, 16, first), single},
		"one takes too few":      {dealt(3, 15, first), undetermined},
		"in turn":                {dealt(3, 17, inTurn), roundRobin},
		"too few in turn":        {dealt(3, 16, inTurn), undetermined},
		"fair":                   {dealt(3, 90, fair), random},
		"too few to call fair":   {dealt(3, 89, fair), undetermined},
		"one idle":               {dealt(3, 90, func(n int) int { return n % 2 }), skewed},
		"a double share":         {dealt(3, 3000, func(int) int { return dice.IntN(4) % 3 }), skewed},
		"few, but far from even": {dealt(2, 40, func(n int) int { return min(n-1, 1) }), skewed},
		"even runs":              {dealt(3, 300, func(n int) int { return n / 10 % 3 }), undetermined},
		"in turn, two at a time": {dealt(2, 300, func(n int) int { return n / 2 % 2 }), undetermined},
		"in turn but for a slip": {dealt(3, 300, func(n int) int { return (n + n/200) % 3 }), undetermined},
		"everyone gets all":      {dealt(2, 2, first).Did(facts.Delivered, "m-1", 1, 2), copies},
		"some get copies":        {dealt(2, 2, first).Did(facts.Delivered, "m-1", 1), undetermined},
		"one joins afterwards":   {dealt(3, 30, inTurn).Join("q", "late"), roundRobin},
	} {
		t.Run(name, func(t *testing.T) {
			gives(t, c.story, map[string]string{`spread("q")`: strconv.Quote(c.want)})
		})
	}
}

func TestSpreadPassesOverRedeliveries(t *testing.T) {
	s := dealt(2, 30, func(n int) int { return n % 2 })
	s.Add("m-0", facts.Event{Kind: facts.Delivered, Queue: s.Log.Name("q"), N: 1, Flag: true})
	gives(t, s, map[string]string{`spread("q")`: `"round-robin"`})
}

func TestSpreadOfSubscribers(t *testing.T) {
	s := factstest.New().Join("s-1", "s-1").Join("s-2", "s-2").Publish(1).Did(facts.Delivered, "s-1", 1).Did(facts.Delivered, "s-2", 1)
	gives(t, s, map[string]string{`spread("s")`: `"copies"`})
}

// No simulation could see one in ten million, so this sums the chance of every split that is called uneven.
func TestEvennessKeepsItsErrorRate(t *testing.T) {
	for members, sizes := range map[int][]int{2: {30, 59, 60, 61, 100, 300, 3000}, 3: {20, 89, 90, 91, 150}} {
		for _, total := range sizes {
			var chance float64
			shares := make([]int, members)
			var deal func(member, left int, logWays float64)
			deal = func(member, left int, logWays float64) {
				if member == members-1 {
					shares[member] = left
					if p := math.Exp(logWays - logFactorial(left)); p < 1e-18 || uneven(shares, total) {
						chance += p // the least likely are counted without asking, which can only overstate it
					}
					return
				}
				for shares[member] = range left + 1 {
					deal(member+1, left-shares[member], logWays-logFactorial(shares[member]))
				}
			}
			deal(0, total, logFactorial(total)-float64(total)*math.Log(float64(members)))
			if chance == 0 || chance > rare {
				t.Errorf("%d messages among %d are called uneven with a chance of %g", total, members, chance)
			}
		}
	}
}

func logFactorial(n int) float64 {
	value, _ := math.Lgamma(float64(n + 1))
	return value
}
