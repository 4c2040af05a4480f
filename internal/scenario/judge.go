package scenario

import "github.com/brokerlab/brokerlab/internal/facts"

// Verdict is how a cell stands to the scenario's expectations.
type Verdict string

// The verdicts. A cell that is error, inconclusive or skipped has NoExpectation: it told nothing.
const (
	AsExpected    Verdict = "as-expected"
	Unexpected    Verdict = "unexpected"
	NoExpectation Verdict = "no-expectation"
)

// Judgement is what a scenario makes of an observation.
type Judgement struct {
	Verdict Verdict  `json:"verdict"`
	Answer  string   `json:"answer,omitempty"` // one line, in words
	Checks  []Check  `json:"checks,omitempty"`
	Because []string `json:"because,omitempty"` // of the expect entries that apply
	Beliefs []Ruling `json:"beliefs"`
}

// Check is one expected value beside the observed one.
type Check struct {
	Fact     string      `json:"fact"` // or "status"
	Expected facts.Value `json:"expected"`
	Observed facts.Value `json:"observed"`
	Met      bool        `json:"met"`
}

// Ruling says whether a belief held in a cell. Holds is nil when it could not be judged.
type Ruling struct {
	Says  string `json:"says"`
	Holds *bool  `json:"holds"`
}

// Judge sets an observation beside the expectations and beliefs for a target and version.
func (s *Scenario) Judge(target, version string, seen facts.Observation) Judgement {
	return Judgement{}
}
