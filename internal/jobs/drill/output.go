package drill

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/brokerlab/brokerlab/internal/engine/worker"
	"github.com/brokerlab/brokerlab/internal/output/outdir"
)

// printedOutput collects what a program has printed in each drill. It is safe for concurrent use.
type printedOutput struct {
	mu    sync.Mutex
	texts map[string][]byte // by file
}

func (p *printedOutput) keep(cell worker.CellName, copyName string, lines []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.texts == nil {
		p.texts = map[string][]byte{}
	}
	name := OutputFile(cell.Scenario, cell.Target)
	p.texts[name] = fmt.Appendf(p.texts[name], "The output of %s in %s on %s %s, by the seconds since the drill began:\n%s\n\n",
		copyName, cell.Scenario, cell.Target, cell.Version, strings.Join(lines, "\n"))
}

func (p *printedOutput) files() (files []outdir.File) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(p.texts)) {
		files = append(files, outdir.Text(name, p.texts[name]))
	}
	return files
}
