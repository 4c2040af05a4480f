// Package render shows a report: in a terminal, as a page, as JUnit XML and as Markdown.
package render

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// Plain makes a user's or a broker's text one line that a terminal only shows. Line ends and tabs become
// spaces; other control characters, and those that turn the text's direction, are spelled out.
func Plain(text string) string {
	var plain strings.Builder
	for _, r := range text { // a byte that is not UTF-8 comes as U+FFFD
		switch {
		case r == '\n', r == '\r', r == '\t', r == '\u2028', r == '\u2029':
			plain.WriteByte(' ')
		case unicode.IsControl(r), unicode.Is(unicode.Bidi_Control, r):
			plain.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		default:
			plain.WriteRune(r)
		}
	}
	return plain.String()
}

// plainLines is Plain for text of several lines, such as the end of a broker's log.
func plainLines(text string) []string {
	var lines []string
	for line := range strings.Lines(text) {
		lines = append(lines, strings.TrimRight(Plain(line), " "))
	}
	return lines
}

// EscapeMarkdown makes text one line that GitHub-flavoured Markdown only shows, in a table too.
func EscapeMarkdown(text string) string {
	text = strings.TrimSpace(Plain(text))
	first := len(text) - len(strings.TrimLeft(text, "0123456789"))
	var escaped strings.Builder
	for i, r := range text {
		before, after := text[:i], text[i:]
		switch {
		case r == '<':
			escaped.WriteString("&lt;") // some dialects know no "\<"
			continue
		case strings.ContainsRune("\\`*_[]>|~&#$@", r),
			i == 0 && strings.ContainsRune("-+=", r),                                      // a list or a rule
			i == first && i > 0 && (strings.HasPrefix(after+" ", ". ") || r == ')'),       // a numbered list
			strings.HasPrefix(after, "://"), r == '.' && strings.HasSuffix(before, "www"): // a link
			escaped.WriteByte('\\')
		}
		escaped.WriteRune(r)
	}
	return escaped.String()
}

// Count writes "1 cell" and "2 cells".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
