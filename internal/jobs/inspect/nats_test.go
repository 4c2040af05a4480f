package inspect_test

import (
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats"
	"github.com/brokerlab/brokerlab/internal/cli"
	"github.com/brokerlab/brokerlab/internal/jobs/inspect"
	"github.com/brokerlab/brokerlab/internal/output/report"
	"github.com/brokerlab/brokerlab/internal/tests/testkit"
)

func consumer(stream, name, more string) string {
	return `{"stream_name": "` + stream + `", "config": {"durable_name": "` + name + `", "ack_policy": "explicit"` + more + `}}`
}

var natsFlaws = []flawed{
	{kind: inspect.Refused, subject: "SECOND", says: "subjects overlap",
		file: `{"name": "FIRST", "subjects": ["claim.>"]}, {"name": "SECOND", "subjects": ["claim.b"]}, ` + consumer("SECOND", "w", "")},
	{kind: inspect.Refused, subject: "ODD", says: `unknown field "replicas"`, fix: `to "num_replicas"`, file: `{"name": "ODD", "subjects": ["odd"], "replicas": 1}`},
	{kind: inspect.Fills, subject: "IN", says: "refuses every publish for good"},
	{kind: inspect.Deleted, subject: "IDLE/w", says: "no worker for 10 min", fix: `Remove its "inactive_threshold"`,
		file: `{"name": "IDLE", "subjects": ["idle"]}, ` + consumer("IDLE", "w", `, "inactive_threshold": 600000000000`)},
	{kind: inspect.Dropped, subject: "NOBODY", says: "It has no consumer", fix: "Make a durable consumer",
		file: `{"name": "NOBODY", "subjects": ["nobody"], "retention": "interest"}`},
	{kind: inspect.Stuck, subject: "WIDE", says: "such as those to wide.b",
		file: `{"name": "WIDE", "subjects": ["wide.a", "wide.b"], "retention": "workqueue"}, ` + consumer("WIDE", "w", `, "filter_subject": "wide.a"`)},
	{kind: inspect.Unreachable, subject: "TYPO/w", says: "No binding, subject",
		file: `{"name": "TYPO", "subjects": ["typo.*"]}, ` + consumer("TYPO", "w", `, "filter_subject": "tpyo.*"`)},

	{kind: inspect.Dropped, subject: "JOBS/w", note: true, says: "drops a message that is rejected",
		file: `{"name": "JOBS", "subjects": ["jobs"], "retention": "workqueue", "max_msgs": 50, "discard": "new"}, ` + consumer("JOBS", "w", "")},
	{kind: inspect.Dropped, subject: "AGED/w", note: true, says: "older than 30 d, or is the oldest when it is full",
		file: `{"name": "AGED", "subjects": ["aged"], "max_age": 2592000000000000, "max_bytes": 9000000000, "num_replicas": 3}, ` + consumer("AGED", "w", "")},
	{kind: inspect.Dropped, subject: "CARELESS/w", note: true, says: "takes no acks",
		file: `{"name": "CARELESS", "subjects": ["careless"]}, {"stream_name": "CARELESS", "config": {"durable_name": "w", "ack_policy": "none"}}`},
	{kind: inspect.Endless, subject: "SPIN/w", note: true, says: "with no end",
		file: `{"name": "SPIN", "subjects": ["spin"]}, ` + consumer("SPIN", "w", `, "deliver_subject": "push.spin", "max_deliver": -1`)},
	{kind: inspect.Stuck, subject: "TRIES/w", note: true, says: "After 3 deliveries",
		file: `{"name": "TRIES", "subjects": ["tries"]}, ` + consumer("TRIES", "w", `, "max_deliver": 3`)},
	{kind: inspect.Volatile, subject: "FAST/w", note: true, says: "was gone",
		file: `{"name": "FAST", "subjects": ["fast"], "storage": "memory", "max_bytes": 900000000000000, "max_age": 60000000000, "discard": "new"}, ` + consumer("FAST", "w", "")},
}

var natsOthers = strings.Join([]string{
	`{"config": {"name": "IN", "subjects": ["in.*"], "max_msgs": 1000000, "discard": "new"}, "created": "2024-01-01T00:00:00Z", "state": {"messages": 7}}`,
	`{"name": "COPY", "sources": [{"name": "IN"}, {"name": "FAR", "external": {"api": "$JS.far.API"}}], "max_msgs_per_subject": 1}`,
	`{"name": "UNREAD", "mirror": {"name": "IN"}, "max_age": 60000000000}`,
	`{"name": "SPLIT", "subjects": ["split.*"], "subject_transform": {"src": "split.*", "dest": "part.{{partition(3,1)}}.{{wildcard(1)}}"}}`,
	consumer("COPY", "w", `, "filter_subject": "in.paid", "max_deliver": 1000000, "max_batch": 1`),
	consumer("SPLIT", "two", `, "filter_subject": "part.2.*", "deliver_policy": "by_start_sequence", "opt_start_seq": 90000`),
	`{"stream_name": "IN", "config": {"durable_name": "all", "ack_policy": "all", "max_deliver": 2}}`,
	`{"name": "SHUT", "subjects": ["shut"], "sealed": true}`, consumer("SHUT", "w", ""),
	`{"name": "SUMS", "subjects": ["sums.*"], "allow_msg_counter": true}`, consumer("SUMS", "w", ""),
	`{"name": "LATE", "mirror": {"name": "SHUT", "opt_start_seq": 700}}`, consumer("LATE", "w", ""),
	`{"name": "KEEN", "subjects": ["keen"], "retention": "interest"}`, consumer("KEEN", "a", ""), consumer("KEEN", "b", ""),
}, ",\n")

func TestJetStreamFindingsAndTheirFixes(t *testing.T) {
	t.Parallel()
	parts, problems, left := []string{natsOthers}, []string(nil), []string(nil)
	for _, flaw := range natsFlaws {
		if flaw.file != "" {
			parts = append(parts, flaw.file)
		}
		if !flaw.note {
			problems = append(problems, string(flaw.kind)+" "+flaw.subject)
		}
		if !flaw.note && flaw.fix == "" {
			left = append(left, string(flaw.kind)+" "+flaw.subject)
		}
	}
	out, flawedOnes, _ := inspected(t, save(t, t.TempDir(), "all.json", "["+strings.Join(parts, ",\n")+"]"))
	variant := flawedOnes.Variants[0]
	for _, flaw := range natsFlaws {
		flaw.check(t, variant.Findings)
	}
	if slices.Sort(problems); !slices.Equal(problemsIn(variant), problems) {
		t.Errorf("the problems are\n%q, want\n%q", problemsIn(variant), problems)
	}
	if !slices.Contains(variant.Untold, "SECOND/w: its stream was refused") {
		t.Errorf("the consumer of a refused stream is not among %q", variant.Untold)
	}
	_, mended, _ := inspected(t, filepath.Join(out, "mended"))
	if slices.Sort(left); !slices.Equal(problemsIn(mended.Variants[0]), left) {
		t.Errorf("the mended file has the problems\n%q, want\n%q", problemsIn(mended.Variants[0]), left)
	}
	checkOutcomes(t, flawedOnes.Variants[0].Queues, map[string]string{
		"JOBS/w":    "dropped; loops; none; refused; kept",
		"AGED/w":    "kept; loops; dropped; dropped; kept",
		"TRIES/w":   "kept; kept after 3 deliveries; none; none; kept",
		"FAST/w":    "kept; loops; dropped; refused; dropped",
		"IN/all":    "kept; kept after 2 deliveries; none; refused; kept",
		"COPY/w":    "kept; kept after 1000000 deliveries; none; dropped; kept",
		"UNREAD":    "none; none; dropped; none; kept",
		"SPLIT/two": "kept; loops; none; none; kept",
		"TYPO/w":    "unknown; unknown; none; none; unknown",
		"NOBODY":    "none; none; none; none; unknown",
		"KEEN/a":    "dropped; loops; none; none; kept",
	})
}

func TestWrittenScenariosServeCompareAndDiff(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	save(t, dir, "orders/stream.json", `{"name": "ORDERS", "subjects": ["orders.new", "orders.paid"]}`)
	save(t, dir, "package.json", `{"private": true}`)
	worker := save(t, dir, "orders/worker.json", `{"durable_name": "worker", "ack_policy": "explicit", "filter_subject": "orders.new", "inactive_threshold": 60000000000}`)
	first, _, printed := inspected(t, dir)
	if !strings.Contains(printed, "package.json defines no topology") {
		t.Errorf("nothing is said of the other file:\n%s", printed)
	}

	again := t.TempDir()
	code, printed := lab(t, "compare", filepath.Join(first, "scenarios"), "--launcher", "local", "--out", again, "--baseline", filepath.Join(first, "report.json"))
	if code != 0 || read(t, filepath.Join(again, inspect.JSONFile)) != read(t, filepath.Join(first, inspect.JSONFile)) {
		t.Errorf("compare gave other facts; exit %d:\n%s", code, printed)
	}

	wider := testkit.Must(report.Read(filepath.Join(first, "report.json")))(t)
	gone := wider.Results[0]
	gone.Scenario = "inspect-nats-gone-paths"
	wider.Results = append(wider.Results, gone)
	code, printed = lab(t, "inspect", dir, "--launcher", "local", "--baseline", save(t, t.TempDir(), "wider.json", jsonOf(t, wider)))
	if code != 3 || !strings.Contains(printed, "1 missing") {
		t.Errorf("a cell of the baseline did not run; exit %d:\n%s", code, printed)
	}

	save(t, filepath.Dir(worker), "worker.json", strings.Replace(read(t, worker), "orders.new", "orders.*", 1))
	second, _, _ := inspected(t, dir)
	code, printed = lab(t, "diff", filepath.Join(first, "report.json"), filepath.Join(second, "report.json"))
	if code != 1 || !strings.Contains(printed, "orders.paid") || !strings.Contains(printed, "ORDERS/worker") {
		t.Errorf("diff does not show the new route; exit %d:\n%s", code, printed)
	}

	for kinds, want := range map[string]int{"stuck,refused": 0, "stuck, endless": 1} {
		if code, printed := lab(t, "inspect", dir, "--launcher", "local", "--fail-on", kinds); code != want {
			t.Errorf("--fail-on %s: exit %d, want %d:\n%s", kinds, code, want, printed)
		}
	}
}

func TestALoadedQueueIsNamedLikeADeclaredOne(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	save(t, dir, "team/all.json", `[{"name": "ORDERS", "subjects": ["orders.*"]}, `+
		consumer("ORDERS", "pull", `, "filter_subject": "orders.new"`)+", "+consumer("ORDERS", "push", `, "deliver_subject": "out"`)+"]")
	code, printed := lab(t, "compare", "--launcher", "local", save(t, dir, "mine.yaml", `format: 1
id: mine
steps:
  - load: team
  - publish: {topic: orders.new, count: 2}
  - publish: {topic: orders.paid}
  - consumer: {name: a, queue: ORDERS/pull, on_message: [ack, hold]}
  - consumer: {name: b, queue: ORDERS/push}
observe:
  pulled: fates("ORDERS/pull").held
  pushed: received("b")
expect:
  - {targets: [nats-jetstream], facts: {pulled: [2], pushed: [1, 2, 3]}}
`))
	if code != 0 || !strings.Contains(printed, "1 as expected") {
		t.Errorf("exit %d:\n%s", code, printed)
	}
}

func TestAFileWithNoProblemGetsTenLinesAtMost(t *testing.T) {
	t.Parallel()
	var notes []string
	for _, flaw := range natsFlaws {
		if flaw.note {
			notes = append(notes, flaw.file)
		}
	}
	var stdout strings.Builder
	args := []string{"inspect", "--launcher", "local", save(t, t.TempDir(), "all.json", "["+strings.Join(notes, ",")+"]")}
	code := cli.Run(t.Context(), []drivers.Broker{nats.Broker()}, args, &stdout, io.Discard)
	if printed := stdout.String(); code != 0 || strings.Count(printed, "\n") > 10 || !strings.Contains(printed, "no problem") || !strings.Contains(printed, "note, volatile") {
		t.Errorf("exit %d:\n%s", code, printed)
	}
}

func TestAMendedFileThatWasEditedIsTheUsers(t *testing.T) {
	t.Parallel()
	const stream = `{"name": "TICKS", "subjects": ["ticks"], "retention": "interest"}`
	file := save(t, t.TempDir(), "all.json", stream)
	out, _, _ := inspected(t, file)
	trials, _ := filepath.Glob(filepath.Join(out, "scenarios", inspect.TrialPattern))
	if trials == nil {
		t.Fatal("no scenario has tried the fix")
	}
	for _, path := range []string{filepath.Join(out, "mended", "nats.json"), trials[0]} {
		was := read(t, path)
		save(t, filepath.Dir(path), filepath.Base(path), was+"\n")
		code, printed := lab(t, "inspect", file, "--launcher", "local", "--out", out)
		if code != 2 || !strings.Contains(printed, filepath.Base(path)) || strings.Contains(printed, "is ready") || read(t, path) != was+"\n" {
			t.Errorf("exit %d:\n%s", code, printed)
		}
		save(t, filepath.Dir(path), filepath.Base(path), was)
	}

	// With nothing left to mend, the earlier run's file must not pass for this one's.
	save(t, filepath.Dir(file), "all.json", "["+stream+", "+consumer("TICKS", "w", "")+"]")
	code, printed := lab(t, "inspect", file, "--launcher", "local", "--out", out)
	if stale, _ := filepath.Glob(filepath.Join(out, "mended", "*.json")); code != 0 || stale != nil {
		t.Errorf("exit %d, and %q is left:\n%s", code, stale, printed)
	}
}
