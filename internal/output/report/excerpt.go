package report

import (
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
)

// The bounds on the excerpt of one history.
const (
	wholeHistory = 70 // events; a history no longer than this is kept whole
	headEvents   = 16
	tailEvents   = 10
	sequelEvents = 4  // after each landmark, to show what it set off
	maxSequels   = 40 // events
	maxLineText  = 300
)

// landmarks says how many events of a kind are kept wherever they fall in a long history.
var landmarks = [256]int{
	facts.StepBegan: 1000, facts.Fault: 1000, facts.Crashed: 1000,
	facts.StepEnded: 40, facts.Disconnected: 12, facts.Reconnected: 12, facts.Exited: 12,
}

// Line is one event of a history.
type Line struct {
	At      float64 `json:"at"`
	Text    string  `json:"text"`
	Kind    string  `json:"kind,omitempty"`     // of a landmark
	LeftOut int     `json:"left_out,omitempty"` // how many events were left out just before it
	Step    string  `json:"step,omitempty"`     // the word of the step that begins
	Failed  bool    `json:"failed,omitempty"`   // a step ends, and is not ok
}

// excerpt picks the lines of a history: its head, its tail and its landmarks.
type excerpt struct {
	history facts.History
	steps   []scenario.Step
	lines   []Line

	total, passed, leftOut int
	kept                   [256]int // landmarks, by kind
	sequel, sequels        int      // still due after the last landmark; kept so far
}

func newExcerpt(history facts.History, steps []scenario.Step) *excerpt {
	return &excerpt{history: history, steps: steps}
}

// silent is true of the lab's own work where it went well and has nothing to show.
func (x *excerpt) silent(event *facts.Event) bool {
	switch detail := x.history.Detail(event); event.Kind {
	case facts.StepEnded:
		return event.OK() && detail.Reply == nil
	case facts.Surveyed:
		return detail.Text == ""
	case facts.ReadBack:
		return event.Value == 0 && event.Count == 0
	}
	return false
}

func (x *excerpt) survey(event *facts.Event) {
	if !x.silent(event) {
		x.total++
	}
}

func (x *excerpt) add(event *facts.Event) {
	if x.silent(event) {
		return
	}
	x.passed++
	var kind string
	switch {
	case x.kept[event.Kind] < landmarks[event.Kind]:
		x.kept[event.Kind]++
		kind, x.sequel = event.Kind.String(), sequelEvents
	case x.total <= wholeHistory, x.passed <= headEvents, x.passed > x.total-tailEvents:
		x.sequel--
	case x.sequel > 0 && x.sequels < maxSequels:
		x.sequel--
		x.sequels++
	default:
		x.leftOut++
		return
	}
	text := clip(Describe(x.history, *event), maxLineText)
	line := Line{At: millis(event.At), Text: text, Kind: kind, LeftOut: x.leftOut, Failed: event.Kind == facts.StepEnded && !event.OK()}
	if i := int(event.N) - 1; event.Kind == facts.StepBegan && i >= 0 && i < len(x.steps) {
		line.Step = x.steps[i].Word
	}
	x.lines = append(x.lines, line)
	x.leftOut = 0
}
