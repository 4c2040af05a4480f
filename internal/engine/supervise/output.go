package supervise

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/brokerlab/brokerlab/internal/base/yamlfile"
	"github.com/brokerlab/brokerlab/internal/output/secret"
)

// The bounds on a program's output.
const (
	maxLine      = 256 << 10 // bytes of a line that are read; the rest is dropped
	maxShownLine = 220       // bytes of a line that are shown
	headLines    = 8
	tailLines    = 16
	aroundLines  = 8 // on each side of a failure
	// MaxOutput is how many bytes are kept: half from the beginning, and half from the end.
	MaxOutput = 8 << 20
)

// colours matches the escapes with which programs colour their logs.
var colours = regexp.MustCompile(`\x1b\[[0-9;]*m`)

// lineWriter cuts one stream into lines, without their ends and colours.
type lineWriter struct {
	line    func(string)
	partial []byte
}

func (w *lineWriter) Write(data []byte) (int, error) {
	for piece := range bytes.Lines(data) {
		text, whole := bytes.CutSuffix(piece, []byte("\n"))
		if w.partial = append(w.partial, text[:min(len(text), maxLine-len(w.partial))]...); whole {
			w.flush()
		}
	}
	return len(data), nil
}

func (w *lineWriter) flush() {
	line := bytes.TrimSuffix(w.partial, []byte("\r"))
	if bytes.IndexByte(line, '\x1b') >= 0 {
		line = colours.ReplaceAll(line, nil)
	}
	if w.partial = w.partial[:0]; len(line) > 0 {
		w.line(string(line))
	}
}

// Output keeps the lines of a program, over all of its runs. It is safe for concurrent use.
type Output struct {
	Secrets secret.Mask // are masked in every line that is shown

	mu                   sync.Mutex
	head, tail           []line
	headBytes, tailBytes int
	count                int
}

type line struct {
	place int // among all that were added, from 0
	at    time.Duration
	text  string
}

// lineCost stands for the time that a line is written with, so that short lines too are bounded in number.
const lineCost = 12

// Add keeps a line, and when it came.
func (o *Output) Add(at time.Duration, text string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	added, size := line{o.count, at, text}, len(text)+lineCost
	o.count++
	if len(o.tail) == 0 && o.headBytes+size <= MaxOutput/2 {
		o.head, o.headBytes = append(o.head, added), o.headBytes+size
		return
	}
	o.tail, o.tailBytes = append(o.tail, added), o.tailBytes+size
	for o.tailBytes > MaxOutput/2 {
		o.tail, o.tailBytes = o.tail[1:], o.tailBytes-len(o.tail[0].text)-lineCost
	}
}

func (o *Output) kept() []line {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Concat(o.head, o.tail)
}

// Lines returns the first and the last lines, and those around some times, as text that is safe to show.
func (o *Output) Lines(around ...time.Duration) []string {
	all := o.kept()
	var chosen []line
	for i, l := range all {
		near := func(at time.Duration) bool {
			middle, _ := slices.BinarySearchFunc(all, at, func(l line, at time.Duration) int { return cmp.Compare(l.at, at) })
			return i >= middle-aroundLines && i < middle+aroundLines
		}
		if i < headLines || i >= len(all)-tailLines || slices.ContainsFunc(around, near) {
			chosen = append(chosen, l)
		}
	}
	return o.show(chosen, func(_ time.Duration, text string) string {
		if len(text) > maxShownLine {
			return strings.ToValidUTF8(text[:maxShownLine], "\ufffd") + "…"
		}
		return text
	})
}

// Whole returns all the lines that were kept, each after its time in seconds, as text that is safe to show.
func (o *Output) Whole() []string {
	return o.show(o.kept(), func(at time.Duration, text string) string { return fmt.Sprintf("%9.3f  %s", at.Seconds(), text) })
}

// show masks a line before it is cut, or half a secret could stay.
func (o *Output) show(lines []line, format func(time.Duration, string) string) (shown []string) {
	next := 0
	for _, l := range lines {
		if l.place > next {
			shown = append(shown, fmt.Sprintf("… %d lines are left out …", l.place-next))
		}
		next = l.place + 1
		shown = append(shown, yamlfile.Printable(strings.ReplaceAll(format(l.at, o.Secrets.Hide(l.text)), "\t", "  ")))
	}
	return shown
}
