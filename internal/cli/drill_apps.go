package cli

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"github.com/brokerlab/brokerlab/internal/base/suggest"
	"github.com/brokerlab/brokerlab/internal/engine/run"
	"github.com/brokerlab/brokerlab/internal/output/secret"
)

// takesAnyText is the annotation of a flag whose value, or a command whose arguments, may hold a URL that is
// none of the lab's business.
const takesAnyText = "takes-any-text"

// appFlags are the commands of app steps.
type appFlags struct {
	given    []string                // as NAME=COMMAND
	programs map[string]*run.Program // by name

	dependency string // as HOST:PORT
}

func (f *appFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.given, "app", nil, "run the app step of that name as `NAME=COMMAND`, which is split into words as a shell would, and run with none")
	cmd.Flags().StringVar(&f.dependency, "dependency", "", "the `HOST:PORT` of a database or service that the program's work needs, which it then reaches at {dependency_host} and {dependency_port}")
	allowAnyText(cmd, "app")
}

func allowAnyText(cmd *cobra.Command, flags ...string) {
	for _, name := range flags {
		cmd.Flags().Lookup(name).Annotations = map[string][]string{takesAnyText: {}}
	}
}

// give hands each cell the programs that it runs.
func (f *appFlags) give(cells []run.Cell) error {
	if err := f.parse(); err != nil {
		return err
	}
	if err := checkDependency(f.dependency); err != nil {
		return err
	}
	var wanted []string
	depends := false
	for i := range cells {
		cell := &cells[i]
		cell.Programs = map[string]*run.Program{}
		for _, app := range cell.Scenario.Apps(cell.Target) {
			for _, name := range app.Programs() {
				if f.programs[name] == nil {
					return fmt.Errorf("%s runs the app %s, and a file names no command; add --app %[2]s=COMMAND%s",
						cell.Scenario.ID, name, suggest.Hint(name, slices.Sorted(maps.Keys(f.programs))))
				}
				cell.Programs[name], wanted = f.programs[name], append(wanted, name)
			}
			if app.Dependency && f.dependency == "" {
				return fmt.Errorf("the app %s of %s has a dependency, and a file names no address; add --dependency HOST:PORT", app.Name, cell.Scenario.ID)
			} else if app.Dependency {
				f.programs[app.Name].Dependency, depends = f.dependency, true
			}
		}
	}
	if f.dependency != "" && !depends {
		return errors.New("--dependency is for an app step with dependency: true, and none of these scenarios has one")
	}
	for _, name := range slices.Sorted(maps.Keys(f.programs)) {
		if !slices.Contains(wanted, name) {
			return fmt.Errorf("--app names %q, and none of these scenarios has an app step of that name", name)
		}
	}
	return nil
}

func (f *appFlags) parse() error {
	if f.programs != nil {
		return nil
	}
	programs := map[string]*run.Program{}
	for _, given := range f.given {
		name, line, named := strings.Cut(given, "=")
		if !named || name == "" || strings.ContainsAny(name, " \t") {
			return errors.New("--app takes NAME=COMMAND, as in --app 'worker=python3 worker.py'")
		}
		if programs[name] != nil {
			return fmt.Errorf("--app gives %q two commands; keep one", name)
		}
		var err error
		if programs[name], err = parseProgram(line); err != nil {
			return fmt.Errorf("--app %s: %w", name, err)
		}
	}
	f.programs = programs
	return nil
}

func checkDependency(address string) error {
	host, port, _ := net.SplitHostPort(address) // both are empty if it fails
	if number, err := strconv.ParseUint(port, 10, 16); address != "" && (err != nil || number == 0 || host == "" || strings.ContainsAny(host, "/@")) {
		return errors.New("--dependency takes HOST:PORT, as in --dependency 127.0.0.1:5432")
	}
	return nil
}

// parseProgram splits a command into words, as a shell would.
func parseProgram(line string) (*run.Program, error) {
	command, err := shellquote.Split(line)
	if err != nil {
		return nil, err
	}
	return newProgram(command)
}

// newProgram finds what it can of a command's mistakes, before a broker starts.
func newProgram(command []string) (*run.Program, error) {
	if len(command) == 0 {
		return nil, errors.New("the command is empty")
	}
	secrets := secret.OfProgram(command, os.Environ())
	_, err := exec.LookPath(command[0])
	if lookup, ok := errors.AsType[*exec.Error](err); ok {
		hint := ""
		if strings.ContainsAny(command[0], " =") {
			hint = "; it is run with no shell, so give each word by itself, and set variables with env NAME=VALUE"
		}
		return nil, fmt.Errorf("cannot start %q: %w%s", secrets.Hide(command[0]), lookup.Err, hint)
	}
	return &run.Program{Command: command, Secrets: secrets}, err
}

// appArgs repeats the flags for some programs, less the values of their arguments.
func appArgs(programs map[string]*run.Program) (args []string) {
	for _, name := range slices.Sorted(maps.Keys(programs)) {
		program := programs[name]
		args = append(args, "--app", name+"="+shellquote.Join(program.Secrets.Outline(program.Command)...))
		if program.Dependency != "" && !slices.Contains(args, "--dependency") {
			args = append(args, "--dependency", program.Dependency)
		}
	}
	return args
}
