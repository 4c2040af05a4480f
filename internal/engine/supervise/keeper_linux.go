package supervise

import (
	"os"
	"syscall"

	ps "github.com/shirou/gopsutil/v4/process"
)

// ownExecutable works even if the file has been replaced since the lab started.
func ownExecutable() (string, error) { return "/proc/self/exe", nil }

// programAttributes also has the kernel kill the program if its keeper is killed.
func programAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// adoptOrphans makes the keeper the parent of each descendant whose own has ended, so that it finds those
// that have left the process group.
func adoptOrphans() error {
	const setChildSubreaper = 36
	if _, _, errno := syscall.RawSyscall(syscall.SYS_PRCTL, setChildSubreaper, 1, 0); errno != 0 {
		return errno
	}
	return nil
}

func children() (pids []int) {
	found, _ := (&ps.Process{Pid: int32(os.Getpid())}).Children() // the caller asks again
	for _, child := range found {
		pids = append(pids, int(child.Pid))
	}
	return pids
}
