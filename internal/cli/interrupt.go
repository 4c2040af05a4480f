package cli

import (
	"context"
	"errors"
	"time"
)

// interruptGrace lets an interrupted command finish a file that it is writing, or say its own last words.
const interruptGrace = 500 * time.Millisecond

var errCutShort = exitError{exitCannotSay, errors.New("interrupted")}

// untilInterrupted runs a command, and abandons it soon after ctx ends, since parsing and reading a file
// take no context. It waits for as long as the command is inside [app.mustFinish].
func (a *app) untilInterrupted(ctx context.Context, command func() exitError) exitError {
	ended := make(chan exitError, 1)
	go func() { ended <- command() }()
	select {
	case exit := <-ended:
		return exit
	case <-ctx.Done():
	}
	a.mustFinish()() // work that begins after this finds ctx ended, and makes nothing
	select {
	case exit := <-ended:
		return exit
	case <-time.After(interruptGrace):
		return errCutShort
	}
}

// mustFinish keeps the program alive after an interrupt, until done is called. It is for work that heeds
// its context, and then has something to remove.
func (a *app) mustFinish() (done func()) {
	a.finishing.Lock()
	return a.finishing.Unlock
}
