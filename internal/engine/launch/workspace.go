package launch

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/shirou/gopsutil/v4/disk"

	"github.com/brokerlab/brokerlab/internal/engine/install"
)

const (
	workspacePrefix = "brokerlab-run-"
	lockName        = "lock"
	// The ledger lists the processes that were started. It is made after the lock is taken, so a
	// folder with a ledger and a free lock belongs to a run that has died.
	ledgerName = "processes"

	sharedMemory = "/dev/shm"
	// minMemoryRoom keeps data off a small /dev/shm, such as a container's, where a broker would run
	// into its disk alarm.
	minMemoryRoom = 2 << 30
)

// workspace is the folder of one cluster. Its lock is held for as long as the lab lives.
type workspace struct {
	dir   string
	lock  *flock.Flock
	disks []Disk // by node, from 0
}

func newWorkspace(parent string) (*workspace, error) {
	if err := os.MkdirAll(parent, 0o755); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(parent, workspacePrefix)
	if err != nil {
		return nil, err
	}
	w := &workspace{dir: dir, lock: flock.New(filepath.Join(dir, lockName))}
	if err = w.lock.Lock(); err == nil {
		err = os.WriteFile(filepath.Join(dir, ledgerName), nil, 0o600)
	}
	if err != nil {
		return nil, errors.Join(err, w.remove())
	}
	return w, nil
}

// TempFolder makes a folder for files that no run needs afterwards. If the lab dies before it calls remove, [Clean]
// removes the folder.
func TempFolder() (dir string, remove func(), err error) {
	w, err := newWorkspace(tempDir())
	if err != nil {
		return "", nil, err
	}
	return w.dir, func() { _ = w.remove() }, nil // what stays is for Clean
}

func (w *workspace) remove() error {
	var errs []error
	for _, d := range w.disks {
		errs = append(errs, d.Close())
	}
	if err := errors.Join(errs...); err != nil {
		return errors.Join(err, w.lock.Close()) // the folder stays for Clean
	}
	// Windows cannot remove a file that is open.
	return errors.Join(w.lock.Close(), os.RemoveAll(w.dir))
}

// workspaceParents lists the folders that can hold workspaces.
func workspaceParents() []string {
	parents := []string{tempDir(), sharedMemory}
	if cache, err := install.CacheDir(); err == nil {
		parents = append(parents, cache)
	}
	return parents
}

func tempDir() string {
	dir, _ := filepath.Abs(os.TempDir()) // fails only for a relative path in a folder that is gone
	return cmp.Or(dir, os.TempDir())
}

// dataParent chooses where local nodes keep their data, and says whether that is in memory.
func dataParent(quick bool) (dir string, inMemory bool, err error) {
	if quick {
		for _, dir := range []string{tempDir(), sharedMemory} {
			if room, is := memoryBacked(dir); is && room >= minMemoryRoom {
				return dir, true, nil
			}
		}
	}
	if _, is := memoryBacked(tempDir()); !is {
		return tempDir(), false, nil
	}
	dir, err = install.CacheDir()
	_, inMemory = memoryBacked(dir)
	return dir, inMemory, err
}

func memoryBacked(dir string) (room uint64, is bool) {
	usage, err := disk.Usage(dir)
	if err != nil {
		return 0, false
	}
	return usage.Free, usage.Fstype == "tmpfs"
}
