//go:build unix && !linux

package supervise

import (
	"os"
	"syscall"
)

func ownExecutable() (string, error) { return os.Executable() }

func programAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// adoptOrphans does nothing, as only Linux can. Here the keeper reaches the program's process group alone.
func adoptOrphans() error { return nil }

func children() []int { return nil }
