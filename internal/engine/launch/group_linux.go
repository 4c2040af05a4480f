package launch

import "syscall"

// ownGroup also has the kernel kill the child when the lab dies.
func ownGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
