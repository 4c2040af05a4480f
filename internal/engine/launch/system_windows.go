package launch

import (
	"errors"
	"os"
	"syscall"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

const noSignals = "Windows has no signal to pause a process or end it gracefully; use --launcher docker."

// localLimits says why the local launcher cannot do a fault.
var localLimits = map[facts.FaultKind]string{
	facts.Partition: noLocalPartition,
	facts.Pause:     noSignals, facts.Resume: noSignals, facts.Upgrade: noSignals,
}

func ownGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

func signalGroup(pid int, s signal) error {
	if s != sigKill {
		return errors.ErrUnsupported
	}
	p, err := os.FindProcess(pid)
	if err != nil {
		return err
	}
	return p.Kill()
}

// ownedByUser is always true, as each user has a temporary folder of their own.
func ownedByUser(string) bool { return true }
