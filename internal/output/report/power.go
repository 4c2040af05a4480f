package report

import (
	"slices"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
)

// PowerCut is the entry of [Result.Untested] for a cell in which a node was killed or restarted, and none lost power.
const PowerCut = "This says nothing of a power cut: what a broker wrote and did not sync outlives its process."

// AskAboutPower follows that warning where there is no cell to link to.
const AskAboutPower = "To ask about one, run: brokerlab compare " + onePowerCut

// The catalogue's scenarios that ask what a power cut leaves of confirmed messages.
const (
	onePowerCut     = "power-cut"
	clusterPowerCut = "power-cut-all-three"
)

// PowerCutScenario picks, from a report's scenarios, the one that asks of a power cut what another asks of a kill.
func PowerCutScenario(ofKill Scenario, all []Scenario) string {
	if slices.Contains(ofKill.Tags, "cluster") && slices.ContainsFunc(all, func(s Scenario) bool { return s.ID == clusterPowerCut }) {
		return clusterPowerCut
	}
	return onePowerCut
}

func untested(steps []scenario.Step, seen facts.Observation) []string {
	has := func(kinds ...facts.FaultKind) bool {
		return slices.ContainsFunc(steps, func(step scenario.Step) bool {
			fault, is := step.Do.(scenario.Fault)
			return is && slices.Contains(kinds, fault.Kind)
		})
	}
	if seen.Status == facts.Observed && has(facts.Kill, facts.Restart) && !has(facts.PowerCut) {
		return []string{PowerCut}
	}
	return nil
}
