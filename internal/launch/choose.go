package launch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/drivers"
)

// The launchers' names.
const (
	Auto   = "auto"
	Docker = "docker"
	Local  = "local"
	Attach = "attach"
)

// Names lists the launchers.
func Names() []string { return []string{Auto, Docker, Local, Attach} }

// Options choose and configure a Launcher.
type Options struct {
	Launcher    string                        // empty is Auto
	Progress    func(string)                  // takes a line for people, from any goroutine; may be nil
	Images      map[string]string             // by broker; {version} stands for the version
	Attachments map[string]drivers.Attachment // by broker
}

// New returns a Launcher. It does no work, and the Launcher needs no closing.
func New(options Options) (Launcher, error) {
	if options.Launcher == "" {
		options.Launcher = Auto
	}
	if !slices.Contains(Names(), options.Launcher) {
		return nil, fmt.Errorf("no launcher %q; there are %s", options.Launcher, strings.Join(Names(), ", "))
	}
	if options.Progress == nil {
		options.Progress = func(string) {}
	}
	return &launcher{Options: options}, nil
}

type launcher struct{ Options }

func (l *launcher) Start(ctx context.Context, spec Spec) (Cluster, error) {
	spec, err := spec.vetted()
	if err != nil {
		return nil, err
	}
	return l.startLocal(ctx, spec)
}

// startError is a failed Start, with the launcher that was tried.
type startError struct {
	launcher string
	error
}

func (e startError) Unwrap() error { return e.error }

// Tried returns the name of the launcher whose Start failed with err, or "" if none had been chosen.
func Tried(err error) string {
	failed, _ := errors.AsType[startError](err)
	return failed.launcher
}
