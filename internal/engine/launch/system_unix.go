//go:build unix

package launch

import (
	"errors"
	"syscall"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

// localLimits says why the local launcher cannot do a fault.
var localLimits = map[facts.FaultKind]string{facts.Partition: noLocalPartition}

func signalGroup(pid int, s signal) error {
	var err error
	switch s {
	case sigKill:
		err = syscall.Kill(-pid, syscall.SIGKILL)
	case sigTerminate:
		err = syscall.Kill(pid, syscall.SIGTERM) // the server needs its children to shut down
	case sigPause:
		err = syscall.Kill(-pid, syscall.SIGSTOP)
	case sigResume:
		err = syscall.Kill(-pid, syscall.SIGCONT)
	}
	if errors.Is(err, syscall.ESRCH) {
		return nil
	}
	return err
}

// ownedByUser keeps Clean from trusting a ledger that someone else has put in a shared folder.
func ownedByUser(path string) bool {
	var about syscall.Stat_t
	return syscall.Lstat(path, &about) == nil && int(about.Uid) == syscall.Getuid()
}
