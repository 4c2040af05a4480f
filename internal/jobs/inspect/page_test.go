//go:build browser

package inspect_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/brokerlab/brokerlab/internal/tests/browsertest"
)

// manyQueues has 50 workers' queues, each with a parking queue and an audit queue. The dead letters of one are lost, and
// those of another expire where they are parked.
func manyQueues() string {
	var queues, bindings []string
	bind := func(from, to, key string) {
		bindings = append(bindings, fmt.Sprintf(`{"source": %q, "destination": %q, "routing_key": %q}`, from, to, key))
	}
	for i := range 50 {
		name, parkedKey, parkedArguments := fmt.Sprintf("q%02d", i), fmt.Sprintf("q%02d", i), ""
		switch i {
		case 17:
			parkedKey = "misspelt"
		case 23:
			parkedArguments = `"x-message-ttl": 60000`
		case 49:
			name, parkedKey = "<b>", "<b>"
		}
		queues = append(queues, fmt.Sprintf(`{"name": %q, "arguments": {"x-dead-letter-exchange": "dlx"}}`, name),
			fmt.Sprintf(`{"name": "%s.parked", "arguments": {%s}}`, name, parkedArguments), fmt.Sprintf(`{"name": "%s.audit"}`, name))
		bind("in", name, name)
		bind("in", name+".audit", name)
		bind("dlx", name+".parked", parkedKey)
	}
	return `{"exchanges": [{"name": "in", "type": "direct"}, {"name": "dlx", "type": "direct"}],
		"queues": [` + strings.Join(queues, ",") + `], "bindings": [` + strings.Join(bindings, ",") + `]}`
}

func TestThePageOfManyQueuesBeginsWithTheWorstAndFindsAnyQueue(t *testing.T) {
	t.Parallel()
	out, _, _ := inspected(t, save(t, t.TempDir(), "all.json", manyQueues()))
	tab := browsertest.NewTab(browsertest.Start(t), t, filepath.Join(out, "report.html"))

	const worst = ".problems-found > li:first-child"
	for _, screen := range [][2]int64{{390, 760}, {1280, 720}} {
		tab.Do(chromedp.EmulateViewport(screen[0], screen[1]))
		tab.Open("")
		tab.Expect(browsertest.Shown(worst+" :is(.kind, .subjects)"), "dead-letters-lost|q17")
		tab.Expect(`["#seek", ".variant > summary", "`+worst+`"].map((s) => document.querySelector(s).getBoundingClientRect().bottom < innerHeight)`, "true,true,true")
		tab.Expect(`document.documentElement.scrollWidth <= innerWidth`, "true")
	}
	tab.Click(worst + " .ways summary")
	tab.Expect(browsertest.Shown(worst+" .ways li"), `A publish to in with the key "q17" entered q17.|A worker rejected it, without requeue.|`+
		`Its dead-letter route is the exchange dlx, with the key "q17".|It was then in no queue.`)
	tab.Expect(browsertest.Shown(".box.lost text"), `dlx|lost with "q17"`)
	tab.Expect(browsertest.Counts(".box")+" < 20", "true")

	tab.Choose("#seek", "q23")
	tab.Expect(browsertest.Shown(".box.queue text:first-of-type"), "q23|q23.parked")
	tab.Expect(browsertest.Shown(`td[data-trial="Rejected"]`), "moved to q23.parked then dropped when it expires in q23.parked")
	tab.Reopen()
	tab.Expect(browsertest.Shown("tbody th code"), "q23")
	tab.Choose("#seek", "<b>")
	tab.Expect(browsertest.Shown(".box.sought text:first-of-type, tbody th code"), "<b>|<b>")
	tab.Choose("#seek", "nothing")
	tab.Expect(browsertest.Shown("#none-sought"), "Nothing here has that name.")

	tab.Open("")
	if _, err := chromedp.Call(tab.Ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Media: "print"}); err != nil {
		t.Fatal(err)
	}
	tab.Expect(browsertest.Counts(".diagram svg")+" > 0", "true")
}
