package yamlfile

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

const quote = "put the whole value in quotes"

func wantMistake(t *testing.T, f *File, begins, holds string) {
	t.Helper()
	got := fmt.Sprint(f.Err())
	if !strings.HasPrefix(got, "f:"+begins) || !strings.Contains(got, holds) || strings.Contains(got, "\n") {
		t.Errorf("%.80q: got %q, want one mistake at %s that holds %q", f.Text, got, begins, holds)
	}
}

func TestFilesThatCannotBeRead(t *testing.T) {
	laughs := "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		laughs += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 10))
	}
	for _, c := range []struct{ text, at, holds string }{
		{"# nothing\n", "1:1:", "the file is empty"},
		{"a: 1\n---\nb: 2", "2:1:", "a second YAML document"},
		{"a: 1\nb: 2\na: 3", "3:1:", `"a" is already set on line 1`},
		{"a: [*.east]", "1:5:", `"*" as an alias`},
		{"a: [>]", "1:5:", `">" as the start of a block`},
		{"a: >=4.0", "1:5:", `">" as the start of a block`},
		{"a: {t: a.{n}, b: 1}", "1:10:", `"{" as the start of a map`},
		{"a: {lost} of 3", "1:11:", `"{" as the start of a map`},
		{"a: [#]\nb: 1", "1:5:", `"#" as the start of a comment`},
		{"a: {u: x[0] > 1}", "1:9:", `holds "[" in quotes`},
		{"a: b: c", "1:5:", `holds ": " in quotes`},
		{`a: "x" == y`, "1:8:", quote},
		{"a: ! done", "1:4:", `YAML drops this "!"`},
		{"a: !done", "1:4:", "as a tag"},
		{"a:\n\tb: 1", "2:1:", "spaces, not tabs"},
		{"```yaml\na: 1\n```", "1:1:", "Markdown fence"},
		{"a:\u00a01\nb: 2", "2:2:", "line 1 has a no-break space"},
		{"a: {b: 1\nc: 2\n", "1:4:", "brackets"},
		{"a: 1\nb: caf\xe9 x\n", "2:", "save the file as plain UTF-8"},
		{"a: 1\nb: \x1b[1m", "2:4:", "control characters"},
		{"a: &a [*a]", "1:4:", "nest deeper than the limit of 32"},
		{strings.Repeat("[", 40) + strings.Repeat("]", 40), "1:34:", "nest deeper than the limit of 32"},
		{laughs, "", "with aliases expanded"},
		{"a: &a " + strings.Repeat("x", 1<<19) + "\nb: [" + strings.Repeat("*a, ", 20) + "]", "1:4:", "with aliases expanded"},
		{"a: " + strings.Repeat("x", maxBytes), "1:1:", "larger than the limit of 1 MiB"},
	} {
		wantMistake(t, Parse("f", []byte(c.text)), c.at, c.holds)
	}
}

func TestGettersRefuse(t *testing.T) {
	text := func(n *Node) { n.Text() }
	prose := func(n *Node) { n.Prose() }
	whole := func(n *Node) { n.Int(1, 9) }
	span := func(n *Node) { n.Duration(0, time.Hour) }
	keys := func(n *Node) { n.Keys("name", "until"); n.Need("name") }
	for _, c := range []struct {
		value     string
		get       func(*Node)
		at, holds string
	}{
		{">\nb: 1", text, "1:4:", `">" as the start of a block`},
		{"#", text, "1:3:", `"#" as the start of a comment`},
		{"{n}", text, "1:4:", `"{" as the start of a map`},
		{"[x]", text, "1:4:", "a must be text, not a list"},
		{"Fixed in #6538", prose, "1:4:", `a ends at "Fixed in"`},
		{`"\e[31m"`, prose, "1:4:", "control character"},
		{`"5"`, whole, "1:4:", "a whole number without quotes"},
		{"1.5", whole, "1:4:", `a must be a whole number, not "1.5"`},
		{"10", whole, "1:4:", "a must be from 1 to 9, not 10"},
		{"1e30", whole, "1:4:", "a must be from 1 to 9, not 1e30"},
		{"yes", func(n *Node) { n.Bool() }, "1:4:", "true or false"},
		{".nan", func(n *Node) { n.Number(0, 1) }, "1:4:", "must be a number"},
		{"300", span, "1:4:", "a needs a unit; write 300ms or 300s"},
		{"2 days", span, "1:4:", "a time such as"},
		{"-1s", span, "1:4:", "a must be from 0s to 1h, not -1s"},
		{"rad", func(n *Node) { n.OneOf("red", "blue") }, "1:4:", `did you mean "red"?`},
		{"{naem: x}", keys, "1:5:", `unknown key "naem" in a; did you mean "name"?`},
		{"{until: x}", keys, "1:1:", `a needs "name"`},
		{"{name: x, until:y}", keys, "1:14:", "a space after the colon"},
		{"{name: f(x, y)}", keys, "1:16:", "a comma ends a value"},
		{`'é + x'`, func(n *Node) { n.ErrorAtf(4, "no\x1b") }, "1:9:", `no\x1b`},
	} {
		f := Parse("f", []byte("a: "+c.value))
		c.get(f.Root.Get("a"))
		wantMistake(t, f, c.at, c.holds)
	}
}

func TestValues(t *testing.T) {
	f := Parse("f", []byte(`---
base: &base {kept: 010, replaced: 1}
all: {<<: *base, replaced: 0x10, date: 2020-01-01, big: 1_000, part: 1.5, word: no, none: ~, list: [true, "1"]}
version: 4.10 # as written
title: >
  Two
  lines
---
`))
	want := map[string]any{
		"kept": int64(10), "replaced": int64(16), "date": "2020-01-01", "big": int64(1000), "part": 1.5,
		"word": "no", "none": nil, "list": []any{true, "1"},
	}
	if diff := cmp.Diff(want, f.Root.Get("all").Value()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if version, title := f.Root.Get("version").Prose(), f.Root.Get("title").Prose(); version != "4.10" || title != "Two lines" {
		t.Errorf("got %q and %q", version, title)
	}
	absent := f.Root.Get("absent")
	if absent.Text() != "" || absent.Int(1, 2) != 0 || absent.Bool() || absent.List() != nil || absent.Need("x") != nil || f.Err() != nil {
		t.Errorf("an absent key is not silent: %v", f.Err())
	}
}

func TestMistakesAreSortedAndBounded(t *testing.T) {
	f := Parse("f", []byte(strings.Repeat("- x\n", 60)))
	items := f.Root.List()
	for i := range items {
		items[len(items)-1-i].Bool()
	}
	lines := strings.Split(f.Err().Error(), "\n")
	if len(lines) != 51 || !strings.HasPrefix(lines[0], "f:1:3: ") || lines[50] != "f: and 10 more" {
		t.Errorf("got %q", lines)
	}
}
