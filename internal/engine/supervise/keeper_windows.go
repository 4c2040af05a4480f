package supervise

import (
	"errors"
	"os/exec"
)

func keeperCommand([]string) (*exec.Cmd, error) {
	return nil, errors.New("the lab supervises a program with Unix signals; on Windows, run it in WSL")
}

func signalProgram(int, bool) {}
