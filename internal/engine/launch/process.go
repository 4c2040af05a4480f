package launch

import (
	"context"
	"errors"
	"io"
	"os/exec"
	"runtime"
	"slices"
	"time"

	ps "github.com/shirou/gopsutil/v4/process"
)

// process is a child in a process group of its own, so that a signal reaches its children too and
// the terminal's Ctrl-C does not.
type process struct {
	cmd  *exec.Cmd
	done chan struct{}
	err  error // set before done is closed
}

func startProcess(cmd *exec.Cmd, log io.Writer) (*process, error) {
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = ownGroup()
	cmd.WaitDelay = time.Second // a grandchild may keep the log open
	p := &process{cmd: cmd, done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// Linux signals the child when the thread that started it ends, so that thread is kept.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			p.err = cmd.Wait()
			close(p.done)
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

func (p *process) exited() <-chan struct{} { return p.done }

func (p *process) status() string { return p.cmd.ProcessState.String() }

func (p *process) signal(ctx context.Context, s signal) error {
	select {
	case <-p.done:
		return nil // its number may be another's by now
	default:
	}
	if err := signalGroup(p.cmd.Process.Pid, s); err != nil || s != sigPause {
		return err
	}
	// A process stops only when one of its threads has been scheduled to take the signal. The others go on until then.
	return repeat(ctx, answerLimit, func(ctx context.Context) error {
		status, err := (&ps.Process{Pid: int32(p.cmd.Process.Pid)}).StatusWithContext(ctx)
		if err != nil || slices.Contains(status, ps.Stop) || slices.Contains(status, ps.Zombie) {
			return nil //nolint:nilerr // it has ended
		}
		return errors.New("the process has not stopped")
	})
}

func (p *process) memory(ctx context.Context) (int64, error) {
	usage, err := (&ps.Process{Pid: int32(p.cmd.Process.Pid)}).MemoryInfoWithContext(ctx)
	if err != nil {
		return 0, err
	}
	return int64(usage.RSS), nil
}

// end kills the process, and waits for it.
func (p *process) end() {
	if p.signal(context.Background(), sigKill) != nil {
		_ = p.cmd.Process.Kill() // fails only if it has ended
	}
	<-p.done
}

// await returns when the process has ended, which it brings about if the context ends first.
func (p *process) await(ctx context.Context) error {
	select {
	case <-ctx.Done():
		p.end()
		return ctx.Err()
	case <-p.done:
		return p.err
	}
}

// runTool runs a command to its end, or to the context's, in a folder that is removed afterwards.
func runTool(ctx context.Context, cmd *exec.Cmd) (err error) {
	scratch, err := newWorkspace(tempDir())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, scratch.remove()) }()
	cmd.Dir, cmd.Env = scratch.dir, append(cmd.Env, "TMPDIR="+scratch.dir)
	log := &tail{}
	p, err := startProcess(cmd, log)
	if err != nil {
		return err
	}
	if err = p.await(ctx); err != nil && ctx.Err() == nil {
		return log.after(err)
	}
	return err
}
