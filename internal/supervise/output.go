package supervise

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/brokerlab/brokerlab/internal/secret"
	"github.com/brokerlab/brokerlab/internal/yamlfile"
)

// The bounds on a program's output.
const (
	maxLine      = 256 << 10 // bytes of a line that are read; the rest is dropped
	maxShownLine = 220       // bytes of a line that are shown
	headLines    = 8
	tailLines    = 24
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

// Output keeps the first and the last lines of a program, over all of its runs. It is safe for concurrent use.
type Output struct {
	Secrets secret.Mask // are masked in every line that is shown

	mu         sync.Mutex
	head, tail []string
	leftOut    int
}

// Add keeps a line.
func (o *Output) Add(line string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.head) < headLines {
		o.head = append(o.head, line)
	} else if o.tail = append(o.tail, line); len(o.tail) > tailLines {
		o.tail, o.leftOut = o.tail[1:], o.leftOut+1
	}
}

// Lines returns what was kept, as text that is safe to show.
func (o *Output) Lines() []string {
	o.mu.Lock()
	defer o.mu.Unlock()
	lines := slices.Clone(o.head)
	if o.leftOut > 0 {
		lines = append(lines, fmt.Sprintf("… %d lines are left out …", o.leftOut))
	}
	lines = append(lines, o.tail...)
	for i, line := range lines {
		// A line is masked before it is cut, or half a secret could stay.
		if line = o.Secrets.Hide(line); len(line) > maxShownLine {
			line = strings.ToValidUTF8(line[:maxShownLine], "\ufffd") + "…"
		}
		lines[i] = yamlfile.Printable(strings.ReplaceAll(line, "\t", "  "))
	}
	return lines
}
