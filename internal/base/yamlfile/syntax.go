package yamlfile

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

const (
	braceHint   = `; YAML reads "{" as the start of a map, so put the whole value in quotes`
	angleHint   = `; YAML reads ">" as the start of a block of text, so put the whole value in quotes`
	commentHint = `; YAML reads "#" as the start of a comment, so put the whole value in quotes`
)

// traps explain a syntax error by what its line looks like. The first that matches is taken.
var traps = []struct {
	line *regexp.Regexp
	hint string
}{
	{regexp.MustCompile(`^ *\t`), "; indent with spaces, not tabs"},
	{regexp.MustCompile("^ *```"), "; remove the Markdown fence"},
	{regexp.MustCompile(`^(<{7}|={7}|>{7})`), "; the file holds an unfinished merge"},
	{regexp.MustCompile(`(: |- |[\[,]) *\*`), `; YAML reads "*" as an alias, so put the whole value in quotes, or define the anchor first`},
	{regexp.MustCompile(`(: |- |[\[,]) *>`), angleHint},
	{regexp.MustCompile(`(: |- |[\[,]) *[!@%&|` + "`]"), "; put a value that begins with a symbol in quotes"},
	{regexp.MustCompile(`(: |[\[,] ?)[^"':]*\{\w+\}`), braceHint},
	{regexp.MustCompile(`[\[{]([^\]}]*\s)?#`), commentHint},
	{regexp.MustCompile(`^[^{]*: [^{]*: `), `; put a value that holds ": " in quotes`},
	{regexp.MustCompile(`\{.*[\w)]\[`), `; inside {...}, put a value that holds "[" in quotes`},
	{regexp.MustCompile(`: +("[^"]*"|'[^']*'|\[[^\]]*\]) *[^\s,}\]#]`), "; put the whole value in quotes"},
}

// noBreakSpace matches one where YAML needs a plain space, as in text copied from a web page.
var noBreakSpace = regexp.MustCompile(`(?m)(^ *-?|:)\x{a0}`)

// syntaxError records why the text is not YAML.
func (f *File) syntaxError(err error) {
	var load *yaml.LoadError
	if !errors.As(err, &load) {
		f.errorf(position{1, 1}, "%v", err)
		return
	}
	if load.Stage == yaml.ReaderStage {
		// The reader counts bytes, not lines.
		before := f.Text[:min(load.Mark.Index, len(f.Text))]
		line := before[strings.LastIndexByte(before, '\n')+1:]
		at := position{strings.Count(before, "\n") + 1, utf8.RuneCountInString(line) + 1}
		f.errorf(at, "%s; save the file as plain UTF-8 text", load.Message)
		return
	}
	at := position{max(load.Mark.Line, 1), max(load.Mark.Column, 1)}
	cause, hint := load.Message, f.trapOn(at.line)
	if opened := load.ContextMark.Line; opened > 0 && opened != at.line && !strings.Contains(load.ContextMsg, "block") {
		// A bracket, a quote or a key was left open, and the parser noticed only further on.
		at = position{opened, max(load.ContextMark.Column, 1)}
		cause += " " + load.ContextMsg
		if hint == "" {
			hint = f.trapOn(opened)
		}
	}
	if found := noBreakSpace.FindStringIndex(f.Text); found != nil {
		// YAML takes it for a letter, so the parser can stumble well after it.
		hint += fmt.Sprintf("; line %d has a no-break space, so type its spaces again", strings.Count(f.Text[:found[1]], "\n")+1)
	}
	if hint == "" {
		hint = "; check the indentation, brackets and quotes"
	}
	f.errorf(at, "not valid YAML: %s%s", cause, hint)
}

func (f *File) trapOn(line int) string {
	for _, trap := range traps {
		if line <= len(f.lines) && trap.line.MatchString(f.lines[line-1]) {
			return trap.hint
		}
	}
	return ""
}

// afterValue returns the rest of the line that follows a plain value, or the colon of an empty one.
func (n *Node) afterValue() string {
	if n.source.Style != 0 || n.replaced {
		return ""
	}
	return strings.TrimPrefix(n.file.textFrom(n.at), n.source.Value)
}

// CommentHint explains that a comment may have cut the value short, or is "" when none follows it.
func (n *Node) CommentHint() string {
	if strings.HasPrefix(strings.TrimLeft(n.afterValue(), " \t"), "#") {
		return commentHint
	}
	return ""
}

// cutShort matches what follows "Fixed in" in "Fixed in #6538", which is hardly meant as a comment.
var cutShort = regexp.MustCompile(`^ #[^\s#]`)
