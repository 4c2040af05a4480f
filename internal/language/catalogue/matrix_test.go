package catalogue

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/language/judging"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
	"github.com/brokerlab/brokerlab/internal/language/scenario/scenariotest"
)

const sweep = `format: 1
id: sweep
title: A prefetch of $prefetch costs $$5
matrix: {prefetch: [1, 10], word: [a, b.c]}
steps:
  - queue: {name: q, topics: ["$JS.$word"]}
  - consumer: {name: c, queue: q, prefetch: $prefetch}
observe: {twice: 2 * prefetch}
expect:
  - {where: prefetch == 1, facts: {twice: 2}}
  - {where: prefetch > 1, facts: {twice: 20}}
`

func sweepLibrary(t *testing.T, text string) *Library {
	t.Helper()
	library, err := open(fstest.MapFS{"sharing/sweep.yaml": {Data: []byte(text)}}, scenariotest.Brokers)
	if err != nil {
		t.Fatal(err)
	}
	return library
}

func TestARowHasItsValues(t *testing.T) {
	rows, err := sweepLibrary(t, sweep).Select(Selection{Names: []string{"sweep--prefetch-10--word-b_c"}})
	if err != nil || len(rows) != 1 {
		t.Fatalf("%d rows: %v", len(rows), err)
	}
	row := rows[0]
	if topic, prefetch := row.Steps[0].Do.(scenario.Queue).Topics[0], row.Steps[1].Do.(scenario.Consumer).Prefetch; topic != "$JS.b.c" || prefetch != 10 {
		t.Errorf("the topic is %q and the prefetch %d", topic, prefetch)
	}
	if !strings.HasPrefix(row.Title, "A prefetch of 10 costs $5") {
		t.Errorf("the title is %q", row.Title)
	}
	if diff := cmp.Diff(map[string]facts.Value{"prefetch": 10, "word": "b.c"}, row.Parameters.Values()); diff != "" {
		t.Errorf("parameters (-want +got):\n%s", diff)
	}
	for twice, want := range map[int]judging.Verdict{20: judging.AsExpected, 2: judging.Unexpected} {
		seen := facts.Observation{Status: facts.Observed, Facts: map[string]facts.Value{"twice": twice}}
		if got := row.Judge(row.Targets[0], "1.0.0", seen).Verdict; got != want {
			t.Errorf("twice: %d is %s, want %s", twice, got, want)
		}
	}
}

func TestRowsAreSelected(t *testing.T) {
	many := "[" + strings.Repeat("1, ", 100) + "2]"
	for _, c := range []struct{ name, from, to, set, want string }{
		{name: "all", want: "sweep--prefetch-1--word-a sweep--prefetch-1--word-b_c sweep--prefetch-10--word-a sweep--prefetch-10--word-b_c"},
		{name: "set", set: "prefetch=50,5 word=x", want: "sweep--prefetch-50--word-x sweep--prefetch-5--word-x"},
		{name: "unknown name", set: "prefech=5", want: `--set: no selected scenario has "prefech" in a matrix; did you mean "prefetch"?`},
		{name: "no values", set: "prefetch", want: "--set takes a name of a matrix and its values"},
		{name: "twice", set: "word=a word=b", want: "--set gives word twice"},
		{name: "a value of the wrong type", set: "prefetch=many", want: "that is in the row with prefetch many, word a"},
		{name: "too large", from: "[1, 10]", to: many, want: "this matrix has more than the limit of 200 rows"},
		{name: "a name that it lacks", from: "prefetch: $prefetch", to: "prefetch: $prefech", want: `the matrix has no $prefech; did you mean "$prefetch"`},
		{
			name: "a name with two meanings", from: "word: [a, b.c]}\nsteps:\n", want: `"n" is a name of the matrix, and has a meaning of its own here`,
			to: "word: [a], n: [1]}\nsteps:\n  - consumer: {name: d, topics: [a], on_message: {if: n == 1, do: hold}}\n",
		},
		{name: "one value twice", from: "[a, b.c]", to: "[b, b]", want: `a row would have the id "sweep--prefetch-1--word-b"`},
		{
			name: "values that differ in a wildcard", from: "[a, b.c]", to: `[b__, "b.*", "b.>"]`, set: "prefetch=1",
			want: "sweep--prefetch-1--word-b__ sweep--prefetch-1--word-b__dde26b sweep--prefetch-1--word-b__debbbb",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			rows, err := sweepLibrary(t, strings.Replace(sweep, c.from, c.to, 1)).Select(Selection{Set: strings.Fields(c.set)})
			var ids []string
			for _, row := range rows {
				ids = append(ids, row.ID)
			}
			if got := strings.Join(ids, " "); err == nil && got != c.want || err != nil && !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %q and %v, want %q", got, err, c.want)
			}
		})
	}
}

func TestExpandKnowsARow(t *testing.T) {
	const row = "sweep--prefetch-1--word-a"
	if ids, files, err := sweepLibrary(t, sweep).Expand([]string{row}); len(ids) != 1 || ids[0] != row || files != nil || err != nil {
		t.Errorf("got %v, %v and %v", ids, files, err)
	}
}
