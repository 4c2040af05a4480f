package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
)

// output is a command's stdout. It keeps the first failure and hides it from the command, which so goes
// on to write its files and to clean up. It is not safe for concurrent use.
type output struct {
	w      io.Writer
	failed error
}

func (o *output) Write(text []byte) (int, error) {
	if o.failed == nil {
		_, o.failed = o.w.Write(text)
	}
	return len(text), nil
}

func (o *output) hasFailed() bool { return o.failed != nil }

// Fd lets a table find the width of the terminal. As for a closed file, -1 is none.
func (o *output) Fd() uintptr {
	if file, ok := o.w.(*os.File); ok {
		return file.Fd()
	}
	return ^uintptr(0)
}

// amend adds a failure to write to how a command ended. A code other than 0 says more, and is kept.
func (o *output) amend(exit exitError) exitError {
	if o.failed == nil {
		return exit
	}
	if exit.code == exitOK {
		exit.code = exitWrongCall
	}
	if !errors.Is(o.failed, syscall.EPIPE) { // a reader such as head has left on purpose
		exit.cause = errors.Join(exit.cause, fmt.Errorf("the output is incomplete: %w", o.failed))
	}
	return exit
}
