package main

import (
	"html"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"

	"github.com/brokerlab/brokerlab/internal/tests/testkit"
)

func (d desk) read(name string) string {
	d.t.Helper()
	text, err := os.ReadFile(filepath.Join(d.dir, name))
	if err != nil {
		d.t.Fatal(err)
	}
	return string(text)
}

// fromPage returns the text of an element of out/report.html, as a reader would copy it.
func (d desk) fromPage(pattern string) string {
	d.t.Helper()
	found := regexp.MustCompile("(?s)" + pattern).FindStringSubmatch(d.read("out/report.html"))
	if found == nil {
		d.t.Fatalf("the page lacks %s", pattern)
	}
	return html.UnescapeString(found[1])
}

// runTwice runs a call, and then the command that its page offers, which must end alike.
func (d desk) runTwice(args []string, code int, phrases ...string) {
	d.t.Helper()
	d.run(append(args, "--out", "out"), code, phrases...)
	words, err := shellquote.Split(d.fromPage(`<code id="repeat">(.*?)</code>`))
	if err != nil {
		d.t.Fatal(err)
	}
	d.run(words[1:], code, phrases...)
}

func TestThePageOfAReviewCanBeActedOn(t *testing.T) {
	t.Parallel()
	scenario := invoices + "answer: '{lost} invoices are lost'\n"
	d := newDesk(t, map[string]string{"mine/a.yaml": scenario, "mine/b.yaml": strings.Replace(scenario, "id: invoices", "id: second", 1)})
	d.run(onNATS("mine", "--out", "out"), 0)
	d.run([]string{"baseline", "out/report.json", "as it was.json"}, 0)
	d.write("as it was.json", strings.NewReplacer(`"lost":6`, `"lost":4`, `"2.15.3"`, `"2.9.0"`).Replace(d.read("as it was.json")))
	check := onNATS("mine", "--baseline", "as it was.json")

	d.runTwice(check, 1, `the answer was "4 invoices are lost", is now "6 invoices are lost"`)
	for _, file := range []string{"report.html", "summary.md", "junit.xml"} {
		if text := d.read("out/" + file); !strings.Contains(text, "NATS 2.9.0") || !strings.Contains(text, "scenario: invoices") {
			t.Errorf("%s lacks the baseline's version, or the entry that accepts the change", file)
		}
	}

	entries := d.fromPage(`id="accept">.*?<pre>(.*?)</pre>`)
	d.write("accept.yaml", strings.ReplaceAll(entries, `reason: ""`, "reason: We resend them."))
	check = append(check, "--accept", "accept.yaml")
	d.runTwice(check, 0, "2 accepted")

	d.write("accept.yaml", d.read("accept.yaml")+"  - {scenario: second, target: nats-jetstream, new: {facts: {lost: 9}}, reason: Long ago.}\n")
	d.runTwice(check, 0, "1 stale")

	d.write("mine/b.yaml", strings.Replace(d.read("mine/b.yaml"), "ack_timeout: 1s", "ack_timeout: 2s", 1))
	d.runTwice(check, 3, "2 edited")

	if err := os.Remove(filepath.Join(d.dir, "mine/b.yaml")); err != nil {
		t.Fatal(err)
	}
	d.runTwice(check, 3, "2 missing")
}

func TestASkippedCellsCommandNamesALauncherThatCanRunIt(t *testing.T) {
	t.Parallel()
	d := newDesk(t, nil)
	unused := testkit.Must(net.Listen("tcp", "127.0.0.1:0"))(t) // the lab harms no attached server, so it never dials this
	defer func() { testkit.Check(t, unused.Close()) }()
	d.run([]string{"compare", "partition-heal", "--target", "nats-jetstream", "--launcher", "attach", "--nats-url", "nats://" + unused.Addr().String(), "--out", "out"}, 3, "skipped")
	if got := d.read("out/report.json"); !strings.Contains(got, "--target nats-jetstream --launcher docker") {
		t.Errorf("the cell's command is not for containers:\n%s", got)
	}
}

func TestAFigureOfWhatDidNotHappenSaysSo(t *testing.T) {
	t.Parallel()
	d := newDesk(t, map[string]string{"a.yaml": invoices + "measure: {late_ms: 'find(deliveries(\"clerk\"), .n == 99).at - 1.5'}\n"})
	d.run(onNATS("a.yaml", "--out", "out"), 0, "late ms")
	if got := d.read("out/report.json"); !strings.Contains(got, "The figure late_ms has no value") || strings.Contains(got, "invalid operation") {
		t.Errorf("want a plain note, got:\n%s", got)
	}
}
