package render

import (
	"fmt"
	"time"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/language/judging"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

type values = map[string]facts.Value

func observed(id, target, version, answer string, seen values) report.Result {
	return report.Result{
		Scenario: id, Target: target, Version: version, Status: facts.Observed, Facts: seen,
		Judgement: judging.Judgement{Verdict: judging.AsExpected, Answer: answer},
		Command:   fmt.Sprintf("brokerlab compare %s --target %s", id, target),
	}
}

func ended(id, target, version string, status facts.Status, reason string) report.Result {
	result := observed(id, target, version, "", nil)
	result.Status, result.Reason, result.Verdict = status, reason, judging.NoExpectation
	return result
}

func believing(result report.Result, says string, held *bool) report.Result {
	result.Beliefs = append(result.Beliefs, judging.Ruling{Says: says, Holds: held})
	return result
}

// sample is a made-up report of made-up brokers, with one of everything that a format has to show.
func sample() *report.Report {
	const safe = "Work survives a crash."
	lossy := believing(observed("crash", "hare", "1.0.0", "3 orders are lost", values{"lost": 3}), safe, new(false))
	lossy.Harm, lossy.Untested = new(true), []string{report.PowerCut}
	lossy.Because = []string{"Hare keeps no copy."}
	lossy.Checks = []judging.Check{{Fact: "lost", Expected: 3, Observed: 3, Met: true}}
	lossy.Evidence = &report.Evidence{
		Calls: []facts.Call{{Name: "SUB", Arguments: "orders packers"}}, Notes: []string{"prefetch has no effect here"},
		History: []report.Line{{At: 1, Text: "step 1: crash doomed", Kind: "step"}, {At: 2, Text: "doomed crashes", Kind: "crashed", LeftOut: 7}},
		Timeline: &report.Timeline{From: 1, To: 502, Lanes: []report.Lane{{Name: "publisher"}, {Name: "doomed"}}, Marks: []report.Mark{
			{At: 1, Kind: "published", Label: "1"}, {At: 2, Lane: 1, Kind: "delivered", Label: "1"},
			{At: 500, Lane: -1, Kind: "fault", Label: "kill node 1"}, {At: 502, Lane: 1, Kind: "crashed"},
		}},
		Consumers: []report.Bar{{Name: "doomed", Count: 5}, {Name: "survivor"}}, Undelivered: 5,
		Fates: []report.Fate{{Queues: []string{"packers"}, Lost: report.Numbers{Count: 3, Ranges: [][2]int{{3, 5}}}}},
	}
	surprise := observed("limit", "mole", "3.10.0", "delivered 4 times", values{"times": 4})
	surprise.Verdict, surprise.Checks = judging.Unexpected, []judging.Check{{Fact: "times", Expected: 3, Observed: 4}}
	emulated := observed("limit", "hare", "1.0.0", "delivered 3 times", values{"times": 3})
	emulated.Emulated, emulated.Recipes, emulated.Within = true, []string{"a counter in a header"}, []string{"2s"}
	refused := ended("limit", "mole", "3.9.0", facts.Refused, "no such argument")
	refused.Code = "406"
	shaky := observed("guard", "mole", "3.10.0", "nothing is lost", values{"lost": 0, "sent": 5})
	shaky.Unstable, shaky.Variants = true, []report.Variant{
		{Times: 2, Status: facts.Observed, Facts: values{"lost": 0, "sent": 5}},
		{Times: 1, Status: facts.Observed, Facts: values{"lost": 1, "sent": 5}},
	}
	return &report.Report{
		Format: report.Format,
		Run: &report.Run{
			Command: "brokerlab compare", Lab: "v1", Began: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC),
			Machine: report.Machine{OS: "linux", Arch: "amd64", Cores: 2},
		},
		Targets: []report.Target{{Name: "hare", Broker: "hare", Title: "Hare"}, {Name: "mole", Broker: "mole", Title: "Mole"}},
		Scenarios: []report.Scenario{
			{
				ID: "crash", Title: "A worker dies", Question: "Who gets its orders?", Family: "workers", Tags: []string{"failure"},
				Text: "id: crash\n", Sources: []string{"https://example.com/crash"},
			},
			{ID: "guard", Title: "Acks guard the work", Family: "workers", Fixes: "crash"},
			{ID: "limit", Title: "A poison message", Family: "letters", Tags: []string{"failure"}},
			{ID: "speed", Title: "The price", Family: "cost", Figures: []judging.Figure{
				{Name: "rate", Says: "Messages", Unit: "a second", Main: true}, {Name: "latency", Says: "Latency", Unit: "ms"},
			}},
			{ID: "stuck", Family: "cost"},
		},
		Results: []report.Result{
			lossy,
			believing(observed("crash", "mole", "3.10.0", "0 orders are lost", values{"lost": 0}), safe, new(true)),
			believing(observed("crash", "mole", "3.9.0", "0 orders are lost", values{"lost": 0}), safe, nil),
			ended("guard", "hare", "1.0.0", facts.Unsupported, "it has no acks"), shaky,
			ended("guard", "mole", "3.9.0", facts.Skipped, "needs containers"),
			emulated, surprise, refused,
			measured("hare", "1.0.0", 1), measured("mole", "3.9.0", 20), measured("mole", "3.10.0", 10),
			ended("stuck", "hare", "1.0.0", facts.Inconclusive, "step 2 timed out"),
			ended("stuck", "mole", "3.9.0", facts.Error, "the broker did not start\nBOOT FAILED"),
			ended("stuck", "mole", "3.10.0", facts.Error, "the broker did not start\nBOOT FAILED"),
		},
	}
}

func measured(target, version string, slowness int) report.Result {
	result := observed("speed", target, version, fmt.Sprint(100000/slowness, " a second"), values{"lost": 0})
	rate := float64(100000 / slowness)
	result.Figures = values{"rate": int(rate), "latency": values{"p50": slowness, "p99": 4 * slowness, "p999": 9 * slowness, "max": 30 * slowness}}
	result.Rounds = map[string][]float64{"rate": {rate * 0.75, rate, rate * 1.25}}
	result.Guarantee = "confirmed by " + target
	result.Evidence = &report.Evidence{Timeline: &report.Timeline{
		To: 4000, Lanes: []report.Lane{{Name: "publisher", Messages: []int{90, 100, 0, 95}, Troubled: []int{0, 3, 0, 0}}},
	}}
	return result
}

// hostile would run, or reshape its surroundings, in a page, a terminal, XML or Markdown that took it for markup.
const hostile = "</script></style><img src=x onerror=alert(1)><b id=injected>\"'`]]><!-- | [x](javascript:alert(1)) \x1b[2J\x00\u202e\n# {{.}}"

// hostileReport has that text wherever a user or a broker has a say.
func hostileReport() *report.Report {
	const h = hostile
	first := believing(observed(h, h, h, h, values{h: h}), h, new(false))
	first.Verdict, first.Checks, first.Because = judging.Unexpected, []judging.Check{{Fact: h, Expected: h, Observed: h}}, []string{h}
	first.Command, first.Guarantee, first.Settings, first.Figures = h, h, map[string]string{h: h}, values{h: h}
	first.Untested, first.FigureNotes, first.Parameters = []string{h}, map[string]string{h: h}, values{h: h}
	first.Emulated, first.Recipes, first.Within = true, []string{h}, []string{h}
	first.Evidence = &report.Evidence{
		Calls: []facts.Call{{Name: h, Arguments: h}}, Notes: []string{h}, History: []report.Line{{Text: h, Kind: h}},
		Timeline:  &report.Timeline{Lanes: []report.Lane{{Name: h}}, Marks: []report.Mark{{Kind: h}, {Kind: "fault", Label: h}}},
		Consumers: []report.Bar{{Name: h, Queue: h, Count: 1}, {Name: h}}, Fates: []report.Fate{{Queues: []string{h}}},
	}
	return &report.Report{
		Format:  report.Format,
		Run:     &report.Run{Command: h, Lab: h, Clients: map[string]string{h: h}, Machine: report.Machine{CPU: h}},
		Targets: []report.Target{{Name: h, Broker: h, Title: h, Summary: h}},
		Servers: []report.Server{{Broker: h, Version: h, Launcher: h, Image: h, Settings: map[string]string{h: h}}},
		Scenarios: []report.Scenario{{
			ID: h, Title: h, Question: h, Family: h, Tags: []string{h}, Fixes: h, Text: h,
			Figures: []judging.Figure{{Name: h, Says: h, Unit: h, Main: true}}, Sweep: &scenario.Sweep{ID: h, Title: h, Question: h, Parameters: []string{h}},
			Sources: []string{h, "javascript:alert(1)", " https://example.com", "data:text/html,x"},
		}},
		Results: []report.Result{first, ended(h, h, "2", facts.Error, h), ended(h, h, "3", facts.Refused, h)},
		Review: &report.Review{Baseline: h, Accept: h, Versions: []string{h}, ToAccept: h, Findings: []report.Finding{
			{Scenario: h, Kind: h, Text: h}, {Scenario: h, Target: h, Kind: report.Missing, Text: h},
			{Scenario: h, Target: h, Version: h, Kind: report.Changed, Text: h, Old: &first, Reason: h, ToAccept: h},
		}},
	}
}
