//go:build browser

package manytargets

import (
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/brokerlab/brokerlab/internal/tests/browsertest"
)

const (
	fits = `String(document.documentElement.scrollWidth <= innerWidth)`
	// brokenWords lists the words in tables that run over two lines.
	brokenWords = `[...document.querySelectorAll("table :is(th, td, a, b, span, small)")].filter((node) => !node.closest("code, [hidden]"))
		.flatMap((node) => [...node.childNodes]).filter((node) => node.nodeType === Node.TEXT_NODE)
		.flatMap((node) => [...node.data.matchAll(/[A-Za-z]+/g)].filter((word) => {
			const range = new Range();
			range.setStart(node, word.index);
			range.setEnd(node, word.index + word[0].length);
			return new Set([...range.getClientRects()].map((box) => box.top)).size > 1;
		})).join(" ")`
)

func checkPages(t *testing.T, report, decision string) {
	browser := browsertest.Start(t)
	for name, path := range map[string]string{"report": report, "decision": decision} {
		t.Run(name+" page", func(t *testing.T) {
			tab := browsertest.NewTab(browser, t, path)
			tab.Open("")
			for _, width := range []int64{390, 900, 1366} {
				tab.Do(chromedp.EmulateViewport(width, 900))
				tab.Expect(fits, "true")
				tab.Expect(brokenWords, "")
			}
			if path == report { // with fewer targets chosen, the columns come back
				tab.Expect(browsertest.Counts("#matrix thead"), "0")
				tab.Open("#?target=nats-core&target=heron-core&target=wren-jetstream")
				tab.Expect(browsertest.Counts("#matrix .family:first-of-type thead th"), "3")
			}
		})
	}
}
