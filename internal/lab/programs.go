package lab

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

	"github.com/brokerlab/brokerlab/internal/base/suggest"
	"github.com/brokerlab/brokerlab/internal/engine/run"
	"github.com/brokerlab/brokerlab/internal/engine/worker"
	"github.com/brokerlab/brokerlab/internal/output/secret"
)

// givePrograms hands each cell the programs that it runs.
func (q Request) givePrograms(cells []run.Cell) error {
	if err := CheckDependency(q.Dependency); err != nil {
		return err
	}
	var wanted []string
	depends := false
	for i := range cells {
		cell := &cells[i]
		cell.Programs = map[string]*worker.Program{}
		for _, app := range cell.Scenario.Apps(cell.Target) {
			for _, name := range app.Programs() {
				if q.Programs[name] == nil {
					return fmt.Errorf("%s runs the app %s, and a file names no command; add --app %[2]s=COMMAND%s",
						cell.Scenario.ID, name, suggest.Hint(name, slices.Sorted(maps.Keys(q.Programs))))
				}
				cell.Programs[name], wanted = q.Programs[name], append(wanted, name)
			}
			if app.Dependency && q.Dependency == "" {
				return fmt.Errorf("the app %s of %s has a dependency, and a file names no address; add --dependency HOST:PORT", app.Name, cell.Scenario.ID)
			} else if app.Dependency {
				q.Programs[app.Name].Dependency, depends = q.Dependency, true
			}
		}
	}
	if q.Dependency != "" && !depends {
		return errors.New("--dependency is for an app step with dependency: true, and none of these scenarios has one")
	}
	for _, name := range slices.Sorted(maps.Keys(q.Programs)) {
		if !slices.Contains(wanted, name) {
			return fmt.Errorf("--app names %q, and none of these scenarios has an app step of that name", name)
		}
	}
	return nil
}

// ParsePrograms reads programs that are each given as NAME=COMMAND.
func ParsePrograms(list []string) (map[string]*worker.Program, error) {
	programs := map[string]*worker.Program{}
	for _, given := range list {
		name, line, named := strings.Cut(given, "=")
		if !named || name == "" || strings.ContainsAny(name, " \t") {
			return nil, errors.New("--app takes NAME=COMMAND, as in --app 'worker=python3 worker.py'")
		}
		if programs[name] != nil {
			return nil, fmt.Errorf("--app gives %q two commands; keep one", name)
		}
		var err error
		if programs[name], err = ParseProgram(line); err != nil {
			return nil, fmt.Errorf("--app %s: %w", name, err)
		}
	}
	return programs, nil
}

// CheckDependency refuses an address that is neither empty nor HOST:PORT.
func CheckDependency(address string) error {
	host, port, _ := net.SplitHostPort(address) // both are empty if it fails
	if number, err := strconv.ParseUint(port, 10, 16); address != "" && (err != nil || number == 0 || host == "" || strings.ContainsAny(host, "/@")) {
		return errors.New("--dependency takes HOST:PORT, as in --dependency 127.0.0.1:5432")
	}
	return nil
}

// ParseProgram splits a command into words, as a shell would.
func ParseProgram(line string) (*worker.Program, error) {
	command, err := shellquote.Split(line)
	if err != nil {
		return nil, err
	}
	return NewProgram(command)
}

// NewProgram finds what it can of a command's mistakes, before a broker starts.
func NewProgram(command []string) (*worker.Program, error) {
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
	return &worker.Program{Command: command, Secrets: secrets}, err
}

// appArgs repeats the flags for some programs, less the values of their arguments.
func appArgs(programs map[string]*worker.Program) (args []string) {
	for _, name := range slices.Sorted(maps.Keys(programs)) {
		program := programs[name]
		args = append(args, "--app", name+"="+shellquote.Join(program.Secrets.Outline(program.Command)...))
		if program.Dependency != "" && !slices.Contains(args, "--dependency") {
			args = append(args, "--dependency", program.Dependency)
		}
	}
	return args
}
