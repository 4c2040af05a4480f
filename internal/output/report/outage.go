package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/evidence/outage"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
)

// slowReturn is how long a client takes to reconnect when it has sat out a pause or a time-out of the lab's.
const slowReturn = time.Second

// Outage is the longest time in which a busy client had nothing confirmed or delivered although the lab was sending, from the first fault on.
type Outage struct {
	From      float64 `json:"from"`
	To        float64 `json:"to"`
	Recovered bool    `json:"recovered"` // if not, To is its last failure
}

// outageOf is nil for a client that was idle, or did not stand still.
func outageOf(meter *outage.Meter) *Outage {
	switch failing, longest := meter.Failing(), meter.Longest; {
	case !meter.Busy:
	case failing.Length() > max(longest.Length(), outage.Least):
		return &Outage{From: millis(failing.From), To: millis(failing.To)}
	case longest.Length() >= outage.Least:
		return &Outage{From: millis(longest.From), To: millis(longest.To), Recovered: true}
	}
	return nil
}

// figureNotes marks each outage that is long enough to hold a wait of the lab's own clients.
func figureNotes(s *scenario.Scenario, seen facts.Observation) map[string]string {
	figures := slices.DeleteFunc(slices.Clone(s.Measure), func(f scenario.Named) bool { return !strings.HasPrefix(f.Expr.Source, "outage(") })
	if len(figures) == 0 {
		return nil
	}
	var patience time.Duration // that a publisher used up
	lost, away := map[facts.Name]time.Duration{}, map[string]time.Duration{}
	for event := range seen.History.All() {
		if since, was := lost[event.Actor]; was && event.Kind == facts.Reconnected {
			name := seen.History.Text(event.Actor)
			away[name] = max(away[name], event.At-since)
		}
		if event.Kind != facts.Disconnected {
			continue
		}
		lost[event.Actor] = event.At
		if limit, late := strings.CutPrefix(seen.History.Detail(event).Text, facts.NoAnswerWithin); late {
			patience, _ = time.ParseDuration(limit) // the lab wrote it
		}
	}
	notes := map[string]string{}
	for _, figure := range figures {
		client, _ := strconv.Unquote(strings.TrimSuffix(strings.TrimPrefix(figure.Expr.Source, "outage("), ")"))
		switch ms, _ := facts.Number(seen.Figures[figure.Name]); {
		case patience > 0 && ms >= millis(patience):
			notes[figure.Name] = fmt.Sprintf("may include the lab's own %v time-out", patience)
		case away[client] >= slowReturn:
			notes[figure.Name] = fmt.Sprintf("may include the lab's own time-outs: its client took %v to reconnect", away[client].Round(100*time.Millisecond))
		}
	}
	return notes
}
