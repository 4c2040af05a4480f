//go:build browser

package render

import (
	"context"
	"fmt"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/brokerlab/brokerlab/internal/report"
)

const (
	isOpen    = `document.querySelector("dialog").open`
	lossyCell = `[id="crash/hare/1.0.0"]`
)

var shownRows = shown("#matrix .scenario code")

func TestPage(t *testing.T) {
	browser := startBrowser(t)
	for name, test := range map[string]func(context.Context, *testing.T){
		"filters": testFilters, "evidence": testEvidence, "keyboard": testKeyboard, "figures": testFigures,
		"hostile": testHostile, "no script": testNoScript, "phone": testPhone, "print": testPrint,
		"first screen": testFirstScreen, "search": testSearch, "history": testHistory, "sweep": testSweep,
		"move": testMove, "versions": testVersions, "baseline": testBaseline, "faults": testFaults, "cost": testCost,
	} {
		t.Run(name, func(t *testing.T) { test(browser, t) })
	}
}

func testFilters(browser context.Context, t *testing.T) {
	page := newTab(browser, t, sample())
	page.open("")
	page.expect(shownRows, "crash|guard|limit|speed|stuck")
	page.click(`[name="differ"]`)
	page.expect(shownRows, "crash|guard|limit")
	page.choose(`[name="tag"]`, "failure")
	page.expect(shownRows, "crash|limit")
	page.expect(shown("output"), "2 of 5 scenarios")

	page.click(`[name="target"][value="mole"]`) // only its two versions are left to differ
	page.expect(shownRows, "limit")
	page.expect(shown("#matrix thead th"), "mole 3.9.0, 3.10.0")
	page.choose(`[name="version.mole"]`, "3.10.0")
	page.reopen()
	page.expect(shown("#no-rows"), "No scenario matches these filters.")
	page.click(`[name="differ"]`)
	page.expect(shown("#matrix .versions a"), "3.10.0|3.10.0")
	page.click(`#matrix [data-target="mole"] .words`)
	page.expect("location.hash", "#crash/mole/3.10.0?tag=failure&target=mole&version.mole=3.10.0")

	page.open("")
	page.do(chromedp.SendKeys(chromedp.CSS(`[name="q"]`), "POISON times"+kb.Enter))
	page.expect(shownRows, "limit")
	page.expect(shown("#matrix .family > summary"), "letters 1 scenario")
}

func testEvidence(browser context.Context, t *testing.T) {
	page := newTab(browser, t, sample())
	page.open("")
	page.click(lossyCell)
	page.expect("location.hash", "#crash/hare/1.0.0")

	page.open("#" + report.Anchor("crash", "hare", "1.0.0")) // as someone who was sent the link
	for selector, want := range map[string]string{
		"dialog h2":           "A worker dies",
		".verdict p":          "3 orders are lost|Hare keeps no copy.|power cut untested hare 1.0.0 · as expected",
		".facts tbody tr > *": "lost|3|✓ 3",
		".fates tbody td":     "3: #3–5|none",
		".calls tr > *":       "SUB|orders packers",
		".timeline .lane":     "publisher|doomed",
		".faults li":          "kill node 1 at 500 ms",
		"dialog .amount":      "5 · 50%|0 · 0%|5 · 50%",
		"dialog .bars .label": "doomed|survivor|reached no consumer's code",
		".history dd":         "step 1: crash doomed|… 7 events left out|doomed crashes",
		"dialog pre":          "brokerlab compare crash --target hare|id: crash",
		`a[href^="https:"]`:   "https://example.com/crash",
	} {
		page.expect(shown(selector), want)
	}

	page.click(`dialog a[href="#guard/hare/1.0.0"]`)
	page.expect(shown("dialog h2"), "Acks guard the work")
	page.run("history.back()")
	page.expect(shown("dialog h2"), "A worker dies")
	page.click("#close")
	page.expect(isOpen+" + location.hash", "false")

	page.click(`#problems a[href="#limit/mole/3.10.0"]`)
	page.expect(shown(".facts tbody tr > *"), "times|4|✗ 3")
	page.open("#no/such/cell")
	page.expect(shown(".said"), "This report has no scenario no.")
	page.open("#crash/hare/0.1.0")
	page.expect(shown(".said, .siblings a"), "This report has crash, but not on hare 0.1.0. These are its cells:|hare 1.0.0|mole 3.9.0|mole 3.10.0")
}

func testHistory(browser context.Context, t *testing.T) {
	page := newTab(browser, t, sample())
	page.open("#?tag=failure")
	page.click(lossyCell)
	page.click(`.siblings a[href="#crash/mole/3.9.0"]`)
	page.expect("location.hash", "#crash/mole/3.9.0?tag=failure")
	page.click("#close")
	page.expect(isOpen+" + location.hash", "false#?tag=failure")
	page.expect("navigation.currentEntry.index", "0") // so Back leaves the page, and reopens nothing

	page.click(`nav a[href="#matrix"]`)
	page.expect("(scrollY > 0) + location.hash", "true#?tag=failure")
}

func testKeyboard(browser context.Context, t *testing.T) {
	page := newTab(browser, t, sample())
	page.open("")
	page.do(chromedp.Focus(chromedp.CSS(`#matrix summary`)), chromedp.KeyEvent(kb.Tab+kb.Enter))
	page.expect("document.activeElement.textContent", "A worker dies")
	page.do(chromedp.KeyEvent(kb.Escape))
	page.expect(isOpen+" + document.activeElement.id", "falsecrash/hare/1.0.0")

	page.open("#crash/hare/1.0.0") // as someone who was sent the link
	page.expect("document.readyState + document.activeElement.id", "completeevidence-title")
	page.do(chromedp.KeyEvent(kb.PageDown))
	page.expect(`document.querySelector("dialog").scrollTop > 0`, "true")
	page.do(chromedp.KeyEvent(kb.Escape))
	page.expect(isOpen+" + location.hash", "false")
}

func testFigures(browser context.Context, t *testing.T) {
	page := newTab(browser, t, sample())
	page.open("#speed/mole/3.9.0")
	page.expect(shown("dialog figcaption"), "Messages|Latency, in milliseconds")
	page.expect(shown(".latency .amount small"), "p99 4|p99 80|p99 40")
	page.expect(shown(".figures tbody tr:first-child > *"), "Messages|5,000 a second|3,750 to 6,250 a second in 3 rounds")
	page.expect(`/confirmed by mole.*linux.amd64, 2 cores/.test(document.querySelector("dialog").textContent)`, "true")
	page.expect(`document.querySelectorAll(".timeline .bar").length`, "3")
}

func testHostile(browser context.Context, t *testing.T) {
	r := hostileReport()
	page := newTab(browser, t, r)
	for i := range r.Results {
		page.open("#" + r.Results[i].Anchor())
		page.expect(`document.querySelector("dialog h2").textContent`, hostile)
		page.expect(`document.querySelectorAll('img, #injected, [onerror], a:not([href^="#"])').length`, "0")
		page.expect(`document.scripts.length`, "2")
	}
	page.click("#close")
	page.click("#matrix .words")
	page.expect(isOpen, "true")
}

func testNoScript(browser context.Context, t *testing.T) {
	page := newTab(browser, t, sample())
	if _, err := chromedp.Call(page.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true}); err != nil {
		t.Fatal(err)
	}
	page.open("")
	page.expect(shown("#filters"), "")
	page.expect(shown(lossyCell), "power cut untested 3 orders are lost")
	page.expect(shown("#differences h3"), "A worker dies|A poison message|Acks guard the work")
	page.expect(shown(".claim, .rebuttal"), "Work survives a crash.|false on hare · holds on mole (3.10.0) · not judged on mole (3.9.0)")
	page.expect(shown(".found"), "power cut untested 3 orders are lost")
	page.expect(shown("#beliefs .ruling"), "false|not judged 3.9.0|holds 3.10.0")
}

// overflows is true when the page, or the evidence, scrolls sideways.
const overflows = `[document.documentElement, document.querySelector("dialog")].some((e) => e.scrollWidth > e.clientWidth)`

func testPhone(browser context.Context, t *testing.T) {
	page := newTab(browser, t, sample())
	page.do(chromedp.EmulateViewport(360, 740))
	for _, fragment := range []string{"", "#crash/hare/1.0.0", "#crash/mole/3.9.0?beside=crash/hare/1.0.0", "#speed/mole/3.9.0"} {
		page.open(fragment)
		page.expect(fmt.Sprint(isOpen, " + ' ' + ", overflows), fmt.Sprint(fragment != "", " false"))
	}
	page.expect(`document.querySelector("dialog .bars svg").clientWidth > 180`, "true")
	page.open("#?target=mole")
	page.expect(shown(".chip:has(:checked)"), "mole")
	page.expect(`[...document.querySelectorAll(".versions a")].filter((a) => a.checkVisibility()).every((a) => a.offsetWidth >= 44 && a.offsetHeight >= 44)`, "true")

	page = newTab(browser, t, defaultRun(t))
	page.do(chromedp.EmulateViewport(360, 740))
	page.open("")
	page.expect("document.documentElement.scrollHeight <= 15 * innerHeight && !"+overflows, "true")
}

func testPrint(browser context.Context, t *testing.T) {
	page := newTab(browser, t, sample())
	dark := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "dark"}}
	for media, want := range map[string]string{"screen": "rgb(19, 22, 25)", "print": "rgb(255, 255, 255)"} {
		if _, err := chromedp.Call(page.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Media: media, Features: dark}); err != nil {
			t.Fatal(err)
		}
		page.open("#crash/hare/1.0.0")
		page.expect(`getComputedStyle(document.body).backgroundColor`, want)
		page.expect(`document.querySelector("main").checkVisibility()`, fmt.Sprint(media == "screen"))
		page.open("")
		page.expect(shown(".reasons p"), map[string]string{"print": "hare: Hare keeps no copy."}[media])
	}
}
