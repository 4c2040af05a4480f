package histories

import (
	"bufio"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/brokerlab/brokerlab/internal/engine/run"
	"github.com/brokerlab/brokerlab/internal/output/outdir"
	"github.com/brokerlab/brokerlab/internal/output/secret"
)

// Folder is where an output folder keeps its histories.
const Folder = "histories"

const (
	historyEnding = ".history.jsonl"
	logEnding     = ".node.log"
)

func (c Cell) file() string {
	return url.PathEscape(c.Scenario+"."+c.Target+"."+c.Version) + historyEnding
}

// Pattern names the cell's file in an output folder. A * stands for a version that is not known yet.
func (c Cell) Pattern() string {
	if c.Version == "" {
		return path.Join(Folder, strings.TrimSuffix(c.file(), historyEnding)+"*"+historyEnding)
	}
	return path.Join(Folder, c.file())
}

// Read reads a cell's record from an output folder. If there is none, the error is [os.ErrNotExist].
func Read(dir string, cell Cell) (Saved, error) {
	path := filepath.Join(dir, Folder, cell.file())
	file, err := os.Open(path)
	if err != nil {
		return Saved{}, err
	}
	defer func() { _ = file.Close() }() // only read
	saved, err := decode(file)
	if err == nil && saved.Cell != cell {
		err = fmt.Errorf("holds the history of %s on %s %s", saved.Scenario, saved.Target, saved.Version)
	}
	if err != nil {
		return Saved{}, fmt.Errorf("%s: %w", path, err)
	}
	return saved, nil
}

// Keeper saves the histories of one run. It writes them aside until Commit, so that a run that is
// interrupted leaves those of the last one with their report. Save is safe for concurrent use.
type Keeper struct {
	out outdir.Folder
	all bool

	mu       sync.Mutex
	aside    string                // made when it is first needed
	troubled map[Cell]bool         // for each cell that has been saved
	logs     map[run.Logs][]string // the names of a broker's files
	taken    []string              // logs in the folder that are not the lab's
	secrets  secret.Mask           // of every cell, as any may have shared a broker with one that is saved
	err      error

	files  map[Cell][]string // the names of each cell's history and logs
	spared []string          // files of an earlier run that Commit leaves in place
	starts int               // brokers whose logs have a name, those of earlier runs included
}

// NewKeeper saves into an output folder: all cells, or only the troubled ones.
func NewKeeper(out outdir.Folder, all bool) *Keeper {
	return &Keeper{out: out, all: all, troubled: map[Cell]bool{}, logs: map[run.Logs][]string{}, files: map[Cell][]string{}}
}

// Next returns the keeper for a run that replaces only some scenarios. Its Commit spares what this one has
// for those that stay, by id.
func (k *Keeper) Next(stays map[string]bool) *Keeper {
	next := NewKeeper(k.out, k.all)
	next.starts = k.starts
	for cell, names := range k.files {
		if stays[cell.Scenario] {
			next.files[cell] = names
			for _, name := range names {
				next.spared = append(next.spared, path.Join(Folder, name))
			}
		}
	}
	return next
}

// Save saves a cell's history, if it is wanted. Of a cell's repeats it keeps the first that is troubled, or
// else the first. Commit reports a failure.
func (k *Keeper) Save(record run.Record, troubled bool) {
	cell := Cell{record.Cell.Scenario.ID, record.Cell.Target, record.Cell.Version}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.secrets = k.secrets.And(record.Cell.Secrets())
	if was, saved := k.troubled[cell]; k.err != nil || was || !troubled && (saved || !k.all) {
		return
	}
	if k.aside == "" {
		if k.taken, k.err = k.out.Foreign(path.Join(Folder, "*"+logEnding)); k.err != nil {
			return
		}
		if k.aside, k.err = os.MkdirTemp(k.out.Dir, "."+Folder+"-"); k.err != nil {
			return
		}
	}
	k.troubled[cell], k.files[cell] = troubled, append([]string{cell.file()}, k.logsOf(record)...)
	k.err = write(filepath.Join(k.aside, cell.file()), Saved{cell, record.Cell.Scenario.HistoryHashesFor(cell.Target)[0], k.logsOf(record), record.Shown()})
}

func (k *Keeper) logsOf(record run.Record) []string {
	if record.Logs != nil && k.logs[record.Logs] == nil {
		broker := k.nextStart(record.Cell)
		for node := range record.Logs.Logs() {
			k.logs[record.Logs] = append(k.logs[record.Logs], fmt.Sprintf("%s%d%s", broker, node+1, logEnding))
		}
	}
	return k.logs[record.Logs]
}

// nextStart begins the names of a broker's logs. It passes over the numbers that files of the user's have.
func (k *Keeper) nextStart(cell run.Cell) string {
	for {
		k.starts++
		start := url.PathEscape(fmt.Sprintf("%s.%s.start-%d.", cell.Broker.Name, cell.Version, k.starts))
		if !slices.ContainsFunc(k.taken, func(name string) bool { return strings.HasPrefix(path.Base(name), start) }) {
			return start
		}
	}
}

func write(path string, saved Saved) (err error) {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(file, 64<<10)
	return errors.Join(encode(out, saved), out.Flush(), file.Close())
}

// Commit replaces the folder's histories with this run's, and returns how many those are.
func (k *Keeper) Commit() (saved int, err error) {
	var files []outdir.File
	add := func(name string) {
		files = append(files, outdir.File{Name: path.Join(Folder, name), From: filepath.Join(k.aside, name)})
	}
	for cell := range k.troubled {
		add(cell.file())
	}
	err = k.err
	for broker, names := range k.logs {
		for i, text := range broker.Logs() {
			add(names[i])
			err = errors.Join(err, os.WriteFile(filepath.Join(k.aside, names[i]), []byte(k.secrets.Hide(text)), 0o666))
		}
	}
	if err == nil {
		err = k.out.Renew(Folder, files, k.spared...)
	}
	if err != nil {
		return 0, fmt.Errorf("cannot save the histories: %w", err)
	}
	return len(k.troubled), nil
}

// Close removes what was not committed.
func (k *Keeper) Close() {
	_ = os.RemoveAll(k.aside) // a hidden folder that is left harms nothing
}
