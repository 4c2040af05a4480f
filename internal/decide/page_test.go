//go:build browser

package decide

import (
	"fmt"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/brokerlab/brokerlab/internal/facts"
	"github.com/brokerlab/brokerlab/internal/report"
)

// sample has an option that fits (a), one that is undecided (b) and one that is ruled out (c), at each version.
func sample(t *testing.T, versions ...string) *Decision {
	needs := parse(t, `- {name: Nothing is lost, level: must, scenario: crash, that: lost == 0}
- {name: Poison is set aside, level: should, scenario: poison, that: lost == 0, unsupported: fits}
- {name: We can run it, level: should, rulings: {a: {outcome: fails, because: Nobody knows it.}}}`)
	r := &report.Report{
		Run:       &report.Run{Command: "brokerlab compare crash poison"},
		Scenarios: []report.Scenario{{ID: "crash", Question: "A broker is killed. What is lost?", Text: "id: crash"}, {ID: "poison", Text: "id: poison"}},
	}
	for _, version := range versions {
		add := func(kind, scenario, target, answer string, because ...string) *report.Result {
			c := cell(kind, scenario, target)
			c.Version, c.Answer, c.Because = version, answer, because
			c.Evidence = &report.Evidence{Calls: []facts.Call{{Name: "declare", Arguments: scenario + "-" + target}}, History: []report.Line{{At: 1500, Text: "worker crashes"}}}
			r.Results = append(r.Results, c)
			return &r.Results[len(r.Results)-1]
		}
		add("true", "crash", "a", "None is lost", "It is on disk.").Untested = []string{report.PowerCut}
		add("error", "crash", "b", "").Reason = "the broker did not start"
		add("false", "crash", "c", "All are lost", "It keeps no copy.")
		add("emulated", "poison", "a", "It is moved").Recipes = []string{"a mover"}
		add("unsupported", "poison", "b", "It has no limit")
		failing := add("false", "poison", "c", "It vanishes")
		failing.Emulated, failing.Recipes = true, []string{"a mover"}
	}
	return Judge(needs, r, "report.html")
}

func (t tab) resize(width, height int64) {
	t.Helper()
	t.do(chromedp.EmulateViewport(width, height))
}

func (t tab) print() {
	t.Helper()
	if _, err := chromedp.Call(t.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Media: "print"}); err != nil {
		t.Fatal(err)
	}
}

// inView says whether nothing sticks out at the side, and each outcome stands under its option's name.
const inView = `document.documentElement.scrollWidth <= innerWidth && [...document.querySelectorAll("#overview td")].every((td) => {
	const box = td.getBoundingClientRect(), head = td.closest("table").rows[0].cells[td.cellIndex].getBoundingClientRect();
	return Math.abs(box.left - head.left) < 2 && box.width > 50 && td.scrollWidth <= td.clientWidth + 1 })`

func TestThePage(t *testing.T) {
	browser := startBrowser(t)
	for name, test := range map[string]func(tab){
		"opens with the paragraph and one table": func(page tab) {
			page.expect(`["#summary", "#overview"].every((s) => document.querySelector(s).getBoundingClientRect().bottom < innerHeight)`, "true")
			page.expect(shown("table thead th"), "Need|a 1.0.0 fits, rank 1|b 1.0.0 undecided|c 1.0.0 ruled out")
			page.expect(shown("table td"), "fits†|unknown|fails|"+
				"fits with application code|fits the team's word|fails|"+
				"fails the team's word|unknown|unknown")
		},
		"gives evidence in words, and conditions and calls only in the appendix": func(page tab) {
			page.expect(shown("#need-1 .question, #need-1 li > div > p:first-child"),
				"A broker is killed. What is lost?|None is lost. It is on disk.|Error: the broker did not start.|All are lost. It keeps no copy.")
			page.expect(`[...document.querySelectorAll("main > *")].filter((e) => /lost == 0|declare/.test(e.textContent)).map((e) => e.id)`, "appendix")
		},
		"rules an option out with its cause, and no rank": func(page tab) {
			page.expect(shown(`[data-group="fails"] :is(h2, h3, .standing, li)`),
				"Ruled out|c 1.0.0|fails 1. Nothing is lost must What is lost? All are lost. It keeps no copy.")
			page.expect(shown("#options .standing"), "Rank 1 · shoulds met: 1 of 2")
		},
		"puts application code on the need that takes it": func(page tab) {
			page.expect(shown(".option li:has(.code)"), "fits 2. Poison is set aside shouldWith application code: a mover.")
			page.expect(`[...document.querySelectorAll(".need li:has(.code)")].map((e) => e.closest(".need").id + " " + e.querySelector(".who").innerText)`, "need-2 a 1.0.0")
		},
		"marks the team's word": func(page tab) {
			page.expect(shown(".need p:has(> .badge)"), "the team's word It has no limit.|the team's word Nobody knows it.")
		},
		"says what was not tested, and warns of a power cut beside the answer": func(page tab) {
			page.expect(shown("#overview .footnote, #need-1 li:first-child .caveat"), "† Need 1: "+report.PowerCut+"|"+report.PowerCut)
			page.expect(shown("#not-tested dt"),
				"A power cut|Missing evidence|The team's word|Clusters|Needs in combination|Speed and cost|Other versions and clients|Repeats")
		},
		"has what it cites inside it": func(page tab) {
			page.expect(`[...document.links].filter((a) => !document.getElementById(a.getAttribute("href").slice(1))).length + " " + document.scripts.length`, "0 0")
			page.expect(shown(".calls"), "")
			page.do(chromedp.Click(chromedp.CSS(`#need-1 a[href="#crash/c/1.0.0"]`)))
			page.expect(shown(":target :is(.calls, pre)"), "declare crash-c|1.500 s worker crashes")
		},
		"prints the reasons, and the calls of the options that are still in the running": func(page tab) {
			page.resize(680, 960)
			page.print()
			page.expect(shown(".calls, nav, pre"), "declare crash-a|declare crash-b|declare poison-a|declare poison-b")
			page.expect(shown("#need-1 li:last-child > div"), "All are lost. It keeps no copy.")
			page.expect(inView, "true")
		},
	} {
		t.Run(name, func(t *testing.T) { test(openTab(browser, t, sample(t, "1.0.0"))) })
	}

	for _, width := range []int64{360, 1360} {
		t.Run(fmt.Sprint("keeps fifteen options in view at ", width), func(t *testing.T) {
			page := openTab(browser, t, sample(t, "1.0.0", "2.0.0", "3.0.0", "4.0.0", "5.0.0"))
			page.resize(width, 800)
			page.expect(`document.querySelectorAll("#overview td").length`, "45")
			page.expect(inView, "true")
		})
	}

	t.Run("shows users' text as text", func(t *testing.T) {
		page := openTab(browser, t, hostile(t))
		page.expect(shown("h1")+` + " " + document.images.length`, "<img src=x> 0")
	})
}
