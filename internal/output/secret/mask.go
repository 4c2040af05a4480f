// Package secret keeps passwords, keys and tokens out of what the lab prints and writes. It is for text that
// people read: facts are worked out, and a program's output is matched, before anything is masked.
package secret

import (
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Masked stands for a secret. It needs no quotes in YAML, in a URL or in a shell.
const Masked = "MASKED"

// A short value also turns up by chance. These lengths say how far a match is trusted.
const (
	asWord      = 3  // it is masked where it is a whole word; a shorter one only after a name that surely means a secret
	insideWords = 6  // and inside a word too
	byWeakName  = 8  // it counts though only the middle of its name suggests a secret
	noChance    = 12 // see [Mask.Certain]
)

// Mask knows some secret values. The zero Mask knows none, and still finds those that a text gives away by its form.
type Mask struct{ spellings []string }

// With returns a mask that also knows these values, as they are and as programs escape them.
func (m Mask) With(values ...string) Mask {
	var spellings []string
	for _, value := range values {
		quoted := strconv.Quote(value)
		spellings = append(spellings, value, url.User(value).String(), url.QueryEscape(value), quoted[1:len(quoted)-1], strings.ReplaceAll(value, "'", "''"))
		if plain, err := url.PathUnescape(value); err == nil {
			spellings = append(spellings, plain)
		}
		// Output comes line by line, and YAML folds a long value anywhere between words.
		for _, part := range strings.Fields(value) {
			if len(part) >= byWeakName {
				spellings = append(spellings, part)
			}
		}
	}
	return m.And(Mask{slices.DeleteFunc(spellings, func(s string) bool { return len(strings.TrimSpace(s)) < asWord || isPlain(s) })})
}

// And returns a mask that knows the values of both.
func (m Mask) And(other Mask) Mask {
	all := slices.Concat(m.spellings, other.spellings)
	slices.Sort(all)
	return Mask{slices.Compact(all)}
}

// Certain leaves out the values that a text could hold by chance, for text that is to be run again.
func (m Mask) Certain() Mask {
	return Mask{slices.DeleteFunc(slices.Clone(m.spellings), func(s string) bool { return len(s) < noChance })}
}

// Hide masks the values that are known, a URL's password, and what follows a name such as password or token.
func (m Mask) Hide(text string) string {
	return cover(text, slices.Concat(m.find(text), inURLs(text), afterNames(text)))
}

// HideKnown masks only the values that are known.
func (m Mask) HideKnown(text string) string { return cover(text, m.find(text)) }

// HideAll is [Mask.Hide] for each of some texts, which it leaves as they are.
func (m Mask) HideAll(texts []string) []string {
	texts = slices.Clone(texts)
	for i := range texts {
		texts[i] = m.Hide(texts[i])
	}
	return texts
}

// span is a part of a text, in bytes.
type span struct{ from, to int }

func (m Mask) find(text string) (spans []span) {
	for _, spelling := range m.spellings {
		for at := 0; ; at++ {
			ahead := strings.Index(text[at:], spelling)
			if ahead < 0 {
				break
			}
			at += ahead
			end := at + len(spelling)
			if len(spelling) >= insideWords || !inWord(text, at-1) && !inWord(text, end) {
				spans = append(spans, span{at, end})
			}
		}
	}
	return spans
}

func inWord(text string, at int) bool {
	if at < 0 || at >= len(text) {
		return false
	}
	c := text[at]
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
}

// cover masks spans that overlap as one, so that no part of either is left.
func cover(text string, spans []span) string {
	if len(spans) == 0 {
		return text
	}
	slices.SortFunc(spans, func(a, b span) int { return a.from - b.from })
	var out strings.Builder
	done := 0
	for _, s := range spans {
		if s.from >= done {
			out.WriteString(text[done:s.from] + Masked)
		}
		done = max(done, s.to)
	}
	return out.String() + text[done:]
}
