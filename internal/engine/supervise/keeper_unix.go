//go:build unix

package supervise

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"time"
)

// A keeper takes over before main, so that every program that embeds the lab can be one.
func init() {
	if os.Getenv(keeperVariable) != "" && len(os.Args) > 1 {
		keep(os.Args[1:])
		syscall.Exit(0)
	}
}

func keeperCommand(command []string) (*exec.Cmd, error) {
	self, err := ownExecutable()
	// In a group of its own, the keeper outlives a signal to the lab's group.
	return &exec.Cmd{Path: self, Args: append([]string{"brokerlab-keeper"}, command...), SysProcAttr: &syscall.SysProcAttr{Setpgid: true}}, err
}

// The keeper's descriptors after the standard three.
const (
	newsDescriptor  = 3
	inputDescriptor = 4 // the program's standard input
)

// signalProgram sends SIGKILL to a program's process group, or SIGTERM to its main process.
func signalProgram(leader int, kill bool) {
	// Either fails only if the program has ended.
	if kill {
		_ = syscall.Kill(-leader, syscall.SIGKILL)
	} else {
		_ = syscall.Kill(leader, syscall.SIGTERM)
	}
}

func keep(command []string) {
	syscall.CloseOnExec(newsDescriptor)
	syscall.CloseOnExec(inputDescriptor)
	news := os.NewFile(newsDescriptor, "news")
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT)

	program := exec.Command(command[0], command[1:]...)
	program.Stdout, program.Stderr, program.SysProcAttr = os.Stdout, os.Stderr, programAttributes()
	program.Stdin = os.NewFile(inputDescriptor, "input")
	err := errors.Join(os.Unsetenv(keeperVariable), adoptOrphans())
	if err == nil {
		err = program.Start()
	}
	if err != nil {
		fmt.Fprintln(news, strings.Join(strings.Fields(err.Error()), " "))
		return
	}
	fmt.Fprintln(news, started, program.Process.Pid)

	f := watchProcessTree(program.Process.Pid)
	select {
	case <-f.leaderGone:
	case <-labGone():
	case <-signals:
	}
	f.kill()
	if f.status.Signaled() {
		fmt.Fprintln(news, "signal:", f.status.Signal())
	} else {
		fmt.Fprintln(news, "exit status", f.status.ExitStatus())
	}
}

// labGone is closed when the lab has closed its pipe.
func labGone() <-chan struct{} {
	gone := make(chan struct{})
	go func() {
		defer close(gone)
		_, _ = io.Copy(io.Discard, os.Stdin) // however it ends, the lab is gone
	}()
	return gone
}

// processTree is a program and all that it has started.
type processTree struct {
	leader     int
	status     syscall.WaitStatus // of the leader; set before leaderGone is closed
	leaderGone chan struct{}
	allGone    chan struct{}
}

func watchProcessTree(leader int) *processTree {
	f := &processTree{leader: leader, leaderGone: make(chan struct{}), allGone: make(chan struct{})}
	go func() {
		defer close(f.allGone)
		for reaped := false; ; {
			var status syscall.WaitStatus
			switch pid, err := syscall.Wait4(-1, &status, 0, nil); {
			case errors.Is(err, syscall.EINTR):
			case err != nil:
				return
			case pid == leader && !reaped:
				f.status, reaped = status, true
				close(f.leaderGone)
			}
		}
	}()
	return f
}

// kill returns when nothing is left. Each round makes orphans of the next generation, which come to the keeper.
func (f *processTree) kill() {
	signalProgram(f.leader, true)
	for {
		select {
		case <-f.allGone:
			return
		case <-time.After(20 * time.Millisecond):
		}
		for _, pid := range children() {
			_ = syscall.Kill(pid, syscall.SIGKILL) // it fails only if the child has ended
		}
	}
}
