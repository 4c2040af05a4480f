package drill_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/internal/jobs/drill"
	"github.com/brokerlab/brokerlab/internal/output/report"
	"github.com/brokerlab/brokerlab/internal/tests/testkit"
)

func onJetStream(t *testing.T, args ...string) call {
	return lab(t, "drill", append([]string{"--target", jetStream}, args...)...)
}

func written(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	testkit.Check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestAWrongCallIsNoFailedDrill(t *testing.T) {
	t.Parallel()
	habits, sent := built+"/habits", written(t, "sent", "")
	refused := written(t, "refused.json", `{"streams": [{"name": "S", "subjects": ["s"], "duplicate_window": 9000000000, "max_age": 1000000000}],
		"consumers": [{"stream_name": "S", "config": {"durable_name": "c", "ack_policy": "explicit"}}]}`)
	together(t, map[string]struct {
		args []string
		says string
	}{
		"a dot in the queue":        {[]string{"--queue", "orders.new"}, `"orders.new" cannot be`},
		"a refused topology":        {[]string{"--load", refused}, "the broker refused the topology"},
		"a body with no number":     {[]string{"--done", done, "--body", "x"}, "put {n} in --body"},
		"once, with no sight":       {[]string{"--once"}, "--once needs --done or --ledger"},
		"a drill without its flag":  {[]string{"--only", "duplicate"}, "needs --once"},
		"done and a ledger":         {[]string{"--done", done, "--ledger", "true"}, "keep one of them"},
		"a body beside a sender":    {[]string{"--feed", "true {n}", "--body", "x"}, "--body has no effect"},
		"a header with no value":    {[]string{"--header", "x"}, "NAME=VALUE"},
		"a URL as the dependency":   {[]string{"--dependency", "db"}, "HOST:PORT"},
		"too many":                  {[]string{"--count", "10001"}, "from 1 to 10000"},
		"a ledger that fails":       {[]string{"--ledger", "sh -c 'echo no such table >&2; exit 1'"}, "no such table"},
		"a ledger of other numbers": {[]string{"--ledger", "echo 7", "--patience", "2s"}, "That command is the likely mistake"},
		"a sender that fails":       {[]string{"--feed", "sh -c 'echo bad login; exit 4' {n}"}, "bad login"},
		"a sender to another topic": {[]string{"--feed", "env SUBJECT=other " + habits + " -send {n}"}, "to other, which does not lead"},
		"a sender that is not seen": {[]string{"--feed", "sh -c 'echo {n} >>" + sent + "'"}, "the relay saw no message"},
		"a dependency that it never uses": {
			[]string{"--dependency", serve(t), "--only", "dependency-down", "--", "env", "-u", "DEPENDENCY_PORT"}, "never connected to its dependency",
		},
	}, func(t *testing.T, _ string, c struct {
		args []string
		says string
	}) {
		if !slices.Contains(c.args, "--") {
			c.args = append(c.args, "--only", "steady,kill", "--")
		}
		onJetStream(t, append(c.args, habits)...).want(t, 2, c.says)
	})
	if numbers := strings.Fields(string(testkit.Must(os.ReadFile(sent))(t))); len(numbers) != 1 {
		t.Errorf("a sender that may reach a real broker was given %v", numbers)
	}
}

func TestWhatTheBrokerRefusesOfATopologyIsSaid(t *testing.T) {
	t.Parallel()
	file := written(t, "streams.json", `{"streams": [{"name": "S", "subjects": ["s"]}, {"name": "T", "subjects": ["s"]}],
		"consumers": [{"stream_name": "S", "config": {"durable_name": "c", "ack_policy": "explicit"}}]}`)
	onJetStream(t, "--load", file, "--done", done, "--only", "queue-recreated", "--", built+"/habits").want(t, 0, "The broker refused a part of --load", "stream T")
}

func TestADrillWithNoEvidenceIsNoPass(t *testing.T) {
	t.Parallel()
	c := onJetStream(t, "--only", "steady,kill", "--", built+"/habits", "-ack", "first")
	c.want(t, 3, "untold kill The wire shows no loss, but", "passed steady Every message was acked once. The lab saw only its acks")
	for _, name := range []string{"report.html", "junit.xml", "summary.md"} {
		if text := string(testkit.Must(os.ReadFile(filepath.Join(c.out, name)))(t)); strings.Contains(text, "nothing was lost") {
			t.Errorf("%s says that nothing was lost", name)
		}
	}
}

// The worker passes over a number that its one ledger has, and so would never report one that came twice.
func TestNumbersDoNotRepeat(t *testing.T) {
	t.Parallel()
	ledger := written(t, "ledger", "")
	worker := []string{"--count", "5", "--only", "steady,poison", "--", built + "/habits", "-once", "-ledger", ledger}
	onJetStream(t, append([]string{"--done", done, "--repeat", "2"}, worker...)...).want(t, 0, "2 of 2")
	for range 2 {
		onJetStream(t, append([]string{"--ledger", "cat " + ledger, "--once"}, worker...)...).want(t, 0, "2 of 2")
	}
	if rows := strings.Fields(string(testkit.Must(os.ReadFile(ledger))(t))); len(rows) != 4*(5+10) {
		t.Errorf("the ledger has %d rows: %v", len(rows), rows)
	}
}

func TestWhatTheWorkerIsToldAndWhatItPrints(t *testing.T) {
	t.Parallel()
	const script = `echo "$CELERY_BROKER_URL $SPRING_RABBITMQ_ADDRESSES $SPRING_KAFKA_BOOTSTRAP_SERVERS"; seq 3000; exec "$0" -ack first -work 200ms`
	c := onJetStream(t, "--done", done, "--only", "kill", "--", "sh", "-c", script, built+"/habits")
	c.want(t, 1, "It acks before the work", "amqp://127.0.0.1:", "lines are left out")
	whole := string(testkit.Must(os.ReadFile(filepath.Join(c.out, drill.OutputFile("drill-kill", jetStream))))(t))
	if strings.Count(whole, " 1500\n") != 4 || strings.Count(whole, "127.0.0.1:") != 4*3 {
		t.Errorf("the file lacks some of the output of four runs: %.500s", whole)
	}
	mine := filepath.Join(c.out, drill.OutputFolder, "mine.log")
	testkit.Check(t, os.WriteFile(mine, []byte("my own"), 0o600))
	onJetStream(t, "--out", c.out, "--only", "poison", "--", built+"/habits").want(t, 0)
	if left := testkit.Must(filepath.Glob(filepath.Join(c.out, drill.OutputFolder, "*")))(t); len(left) != 2 || left[1] != mine {
		t.Errorf("a later run left %v", left)
	}
	cell := c.cells["kill"]
	if lost := cell.Messages("lost"); len(lost) == 0 || strings.Contains(whole, fmt.Sprint("done ", lost[0])) {
		t.Errorf("it is said to have lost %v", lost)
	}
}

func TestAGateOnDrills(t *testing.T) {
	t.Parallel()
	gate := func(habit string, flags ...string) call {
		return onJetStream(t, slices.Concat([]string{"--done", done, "--only", "poison"}, flags, []string{"--", built + "/habits", "-bad", habit})...)
	}
	baseline := filepath.Join(gate("reject").out, "report.json")
	gate("reject", "--baseline", baseline).want(t, 0, "1 unchanged")
	changed := gate("requeue", "--baseline", baseline)
	changed.want(t, 1, "1 changed")
	entry := testkit.Must(report.Read(filepath.Join(changed.out, "report.json")))(t).Review.ToAccept
	accept := written(t, "known.yaml", regexp.MustCompile(`(?m)reason:.*$`).ReplaceAllString(entry, "reason: we know"))
	gate("requeue", "--baseline", baseline, "--accept", accept).want(t, 0, "FAILED poison", "1 accepted")
}

func TestAProgramThatWillNotEndIsKilledAfterItsGrace(t *testing.T) {
	t.Parallel()
	c := onJetStream(t, "--done", done, "--only", "terminate", "--grace", "300ms", "--", "sh", "-c", `trap '' TERM; "$0"; true`, built+"/habits")
	c.want(t, 0, "1 of 1")
	if notes := c.cells["terminate"].Evidence.Notes; !slices.Contains(notes, "worker was still running 300ms after SIGTERM, and was killed.") {
		t.Errorf("its notes are %q", notes)
	}
}
