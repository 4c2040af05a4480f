package launch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	ps "github.com/shirou/gopsutil/v4/process"
)

// startSlack allows for Linux, which gives a process's start as a time since a boot that is known to
// the second. Process numbers do not come round again so soon.
const startSlack = 2000 // milliseconds

// note adds a process to the ledger, with its start, which tells it from a later one of the same number.
func (w *workspace) note(pid int) error {
	started, err := (&ps.Process{Pid: int32(pid)}).CreateTime()
	if err != nil {
		return nil //nolint:nilerr // it has ended already
	}
	ledger, err := os.OpenFile(filepath.Join(w.dir, ledgerName), os.O_APPEND|os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(ledger, pid, started)
	return errors.Join(err, ledger.Close())
}

// survivors lists the processes of a ledger that still run.
func survivors(ctx context.Context, ledger string) []int {
	var pids []int
	for line := range strings.Lines(ledger) {
		var pid int
		var noted int64
		if _, err := fmt.Sscan(line, &pid, &noted); err != nil || pid <= 1 {
			continue
		}
		started, err := (&ps.Process{Pid: int32(pid)}).CreateTimeWithContext(ctx)
		if err == nil && max(started-noted, noted-started) <= startSlack {
			pids = append(pids, pid)
		}
	}
	return pids
}
