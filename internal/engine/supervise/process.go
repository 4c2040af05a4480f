// Package supervise runs a user's program so that neither it nor its children outlive the lab.
//
// Each run has a keeper: a second copy of the lab's own executable, which is the program's parent. The keeper holds
// a pipe from the lab. When the pipe closes, as it does however the lab ends, it kills all that the program started.
package supervise

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"
)

const (
	// keeperVariable is set in the environment of a process that is to be a keeper.
	keeperVariable = "BROKERLAB_KEEPER"
	// The keeper writes two lines: this and the program's id, or why it could not start it; and then how it ended.
	started = "started"
)

// Process is one run of a program.
type Process struct {
	lifeline io.Closer
	leader   int
	done     chan struct{}
	status   string // set before done is closed
}

// Streams are a program's standard ones.
type Streams struct {
	In       *os.File     // nil for none
	Out, Err func(string) // each takes lines, from a goroutine of its own
}

// Start runs a command with no shell, in the lab's environment with env added.
func Start(command, env []string, streams Streams) (*Process, error) {
	keeper, err := keeperCommand(command)
	if err != nil {
		return nil, err
	}
	keeper.Env = append(append(os.Environ(), env...), keeperVariable+"=1")
	stdout, stderr := &lineWriter{line: streams.Out}, &lineWriter{line: streams.Err}
	keeper.Stdout, keeper.Stderr = stdout, stderr
	keeper.WaitDelay = time.Second // where orphans cannot be found, one may keep the output open
	p := &Process{done: make(chan struct{})}
	news, err := p.startKeeper(keeper, streams.In)
	if err != nil {
		return nil, fmt.Errorf("starting its keeper: %w", err)
	}
	lines := bufio.NewScanner(news)
	lines.Scan()
	first := lines.Text()
	go func() {
		defer close(p.done)
		ended := lines.Scan()
		_ = news.Close() // it was only read
		if err := keeper.Wait(); ended {
			p.status = lines.Text()
		} else {
			p.status = fmt.Sprintf("its keeper ended: %v", err)
		}
		stdout.flush()
		stderr.flush()
	}()
	if _, err := fmt.Sscanf(first, started+" %d", &p.leader); err != nil {
		p.Kill()
		<-p.done
		return nil, errors.New(cmp.Or(first, p.status))
	}
	return p, nil
}

func (p *Process) startKeeper(keeper *exec.Cmd, input *os.File) (news *os.File, err error) {
	if input == nil {
		if input, err = os.Open(os.DevNull); err != nil {
			return nil, err
		}
		defer func() { _ = input.Close() }() // the keeper has its own by then
	}
	news, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	keeper.ExtraFiles = []*os.File{theirs, input}
	if p.lifeline, err = keeper.StdinPipe(); err == nil {
		err = keeper.Start()
	}
	if err = errors.Join(err, theirs.Close()); err != nil {
		return nil, errors.Join(err, news.Close())
	}
	return news, nil
}

// Terminate sends SIGTERM to the program's main process. As in a container, the others are killed when that one ends.
func (p *Process) Terminate() { p.signal(false) }

// Kill sends SIGKILL to the program and to all that it has started. It may be repeated.
func (p *Process) Kill() {
	p.signal(true)
	_ = p.lifeline.Close() // it fails only if it is closed already
}

// signal does not go by way of the keeper, so that it falls at the moment that the lab has chosen.
func (p *Process) signal(kill bool) {
	select {
	case <-p.done:
	default:
		if p.leader > 1 {
			signalProgram(p.leader, kill)
		}
	}
}

// Succeeded reports whether the program exited with 0, once it has ended.
func (p *Process) Succeeded() bool { return p.status == "exit status 0" }

// Done is closed when all of the run's processes have ended, and their output has been passed on.
func (p *Process) Done() <-chan struct{} { return p.done }

// Status says how the program ended, once it has.
func (p *Process) Status() string { return p.status }
