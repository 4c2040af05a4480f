package work

import (
	"maps"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
)

// tornWithin is how many lines apart the pieces of a torn line may come.
const tornWithin = 4

// Lines reads the lines in which a program says that it has finished a message. Threads that write a line in pieces
// tear each other's, as in "done done 7" and then "8", so it also puts such pieces together.
type Lines struct {
	pattern   *regexp.Regexp
	words     []string // that every line of the pattern has
	wordFirst bool     // one of them comes before the number

	// These are the pieces that wait for the rest of their lines.
	spare   map[string]int
	numbers []int
	age     int // lines since the last that began a torn one
}

// Reading is what a line says.
type Reading struct {
	Finished  []int
	Mentioned []int // may be finished; the line is too torn to tell
	Strays    int   // matches whose number is no message's
}

// NewLines takes a pattern whose first group is a message's number.
func NewLines(pattern *regexp.Regexp) *Lines {
	l := &Lines{pattern: pattern, spare: map[string]int{}, age: tornWithin}
	tree, _ := syntax.Parse(pattern.String(), syntax.Perl) // it has been compiled
	for _, part := range tree.Sub {
		l.wordFirst = l.wordFirst || part.Op == syntax.OpCapture && part.Cap == 1 && len(l.words) > 0
		if tree.Op == syntax.OpConcat && part.Op == syntax.OpLiteral {
			l.words = append(l.words, strings.Fields(string(part.Rune))...)
		}
	}
	slices.SortFunc(l.words, func(a, b string) int { return len(b) - len(a) }) // one may be a part of another
	return l
}

// Read takes the next line. known reports whether the program has got a message of that number.
func (l *Lines) Read(text string, known func(n int) bool) (r Reading) {
	rest, from := "", 0
	for _, match := range l.pattern.FindAllStringSubmatchIndex(text, -1) {
		n, _ := strconv.Atoi(text[max(0, match[2]):max(0, match[3])]) // what is no number is no message's
		if !known(n) {
			r.Strays++
			continue
		}
		r.Finished = append(r.Finished, n)
		rest, from = rest+text[from:match[0]]+" ", match[1]
	}
	l.readPieces(rest+text[from:], known, &r)
	return r
}

var digits = regexp.MustCompile(`[0-9]+`)

// readPieces takes what is left of a line without its matches.
func (l *Lines) readPieces(text string, known func(int) bool, r *Reading) {
	var numbers []int
	text = digits.ReplaceAllStringFunc(text, func(run string) string {
		if found := split(run, known); found != nil {
			numbers = append(numbers, found...)
			return " "
		}
		return run
	})
	words, hasAny, hasAll := map[string]int{}, false, true
	for _, word := range l.words {
		words[word] += strings.Count(text, word)
		text = strings.ReplaceAll(text, word, " ")
		hasAny, hasAll = hasAny || words[word] > 0, hasAll && words[word] > 0
	}
	l.age++
	if l.age > tornWithin {
		clear(l.spare)
		l.numbers = nil
	}
	bare := strings.TrimSpace(text) == ""
	if hasAny && (hasAll || bare) || bare && len(numbers) > 0 && !l.wordFirst {
		l.age = 0
	}
	if bare {
		for word, count := range words {
			l.spare[word] += count
		}
		l.numbers = append(l.numbers, numbers...)
		for len(l.numbers) > 0 && len(l.words) > 0 && l.takeWords() {
			r.Finished, l.numbers = append(r.Finished, l.numbers[0]), l.numbers[1:]
		}
	}
	if l.age < tornWithin {
		r.Mentioned = slices.DeleteFunc(numbers, func(n int) bool { return slices.Contains(r.Finished, n) })
	}
}

// takeWords uses up the spare words of one line, if there are enough.
func (l *Lines) takeWords() bool {
	left := maps.Clone(l.spare)
	for _, word := range l.words {
		left[word]--
		if left[word] < 0 {
			return false
		}
	}
	l.spare = left
	return true
}

// split reads a run of digits as the numbers of messages, which are of one length. It returns nil if it is not that.
func split(run string, known func(int) bool) []int {
	const longest = 10
	for width := min(len(run), longest); width > 0 && (width == len(run) || width >= 4); width-- {
		var numbers []int
		for at := 0; at+width <= len(run); at += width {
			if n, _ := strconv.Atoi(run[at : at+width]); known(n) {
				numbers = append(numbers, n)
			}
		}
		if len(numbers)*width == len(run) {
			return numbers
		}
	}
	return nil
}
