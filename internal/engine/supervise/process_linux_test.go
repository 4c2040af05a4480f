package supervise

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/internal/output/secret"
)

// brood starts a child, one that leaves the process group, and an orphan that has left it. It prints four process numbers.
var brood = []string{"sh", "-c", `sleep 600 & echo $!; setsid sleep 600 & echo $!; (setsid sleep 600 & echo $!); echo $$; trap "" TERM; while :; do sleep 1; done`}

const labVariable = "SUPERVISE_TEST_LAB"

func TestMain(m *testing.M) {
	if os.Getenv(labVariable) == "" {
		os.Exit(m.Run())
	}
	p, err := Start(brood, nil, Streams{Out: func(line string) { fmt.Println(line) }})
	if err != nil {
		panic(err)
	}
	<-p.Done()
}

func start(t *testing.T, command ...string) (*Process, <-chan string) {
	lines := make(chan string, 100)
	keep := func(line string) { lines <- line }
	p, err := Start(command, []string{"GIVEN=yes"}, Streams{Out: keep, Err: keep})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		p.Kill()
		<-p.Done()
	})
	return p, lines
}

func alive(line string) bool {
	pid, _ := strconv.Atoi(line)
	return pid < 2 || syscall.Kill(pid, 0) == nil
}

func TestAKillReachesEveryDescendant(t *testing.T) {
	p, lines := start(t, brood...)
	pids := []string{<-lines, <-lines, <-lines, <-lines}
	p.Kill()
	if <-p.Done(); slices.ContainsFunc(pids, alive) || p.Status() != "signal: killed" {
		t.Errorf("one of %v is alive, after %s", pids, p.Status())
	}
}

func TestNothingOutlivesALabThatIsKilled(t *testing.T) {
	lab := exec.Command(os.Args[0])
	lab.Env, lab.SysProcAttr = append(os.Environ(), labVariable+"=1"), &syscall.SysProcAttr{Setpgid: true}
	out, err := lab.StdoutPipe()
	if err == nil {
		err = lab.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	var pids []string
	for lines := bufio.NewScanner(out); len(pids) < 4 && lines.Scan(); {
		pids = append(pids, lines.Text())
	}
	if err := syscall.Kill(-lab.Process.Pid, syscall.SIGKILL); err != nil || lab.Wait() == nil || len(pids) < 4 {
		t.Fatalf("the lab printed %v, and the kill gave %v", pids, err)
	}
	for deadline := time.Now().Add(time.Minute); slices.ContainsFunc(pids, alive); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("one of %v is alive", pids)
		}
	}
}

func TestChildrenEndWithAProgramThatExits(t *testing.T) {
	p, lines := start(t, "sh", "-c", "setsid sleep 600 & echo $!; exit 7")
	if <-p.Done(); alive(<-lines) || p.Status() != "exit status 7" {
		t.Errorf("its child is alive, or it ended with %s", p.Status())
	}
}

func TestOnlyTheMainProcessIsAskedToEnd(t *testing.T) {
	p, lines := start(t, "sh", "-c", `trap 'kill -USR1 $child; wait; exit' TERM
		sh -c 'trap "echo asked to end; exit" TERM; trap "echo wound up; exit" USR1; sleep 0.1; echo ready; while :; do sleep 0.05; done' &
		child=$!; wait`)
	<-lines
	p.Terminate()
	if <-p.Done(); len(lines) != 1 || <-lines != "wound up" {
		t.Error("the child got the signal too, or was killed before its parent had ended")
	}
}

func TestWordsAndVariablesArriveAsGiven(t *testing.T) {
	p, lines := start(t, "sh", "-c", `printf '\033[32m%s\033[0m|\r\n%s' "$1" "$GIVEN$`+keeperVariable+`"`, "sh", "$HOME; *")
	if <-p.Done(); <-lines != "$HOME; *|" || <-lines != "yes" {
		t.Error("a word or a variable was changed")
	}
}

func TestAProgramThatCannotStart(t *testing.T) {
	if _, err := Start([]string{t.TempDir() + "/none"}, nil, Streams{}); err == nil || !strings.Contains(err.Error(), "no such file") {
		t.Errorf("it gave %v", err)
	}
}

func TestOutputIsBoundedAndStaysText(t *testing.T) {
	output := Output{Secrets: secret.Mask{}.With("hunter2")}
	w := lineWriter{line: func(text string) { output.Add(0, text) }}
	fmt.Fprint(&w, "\x1b]0;title\a\xff hunter2\n")
	for range 1000 {
		fmt.Fprint(&w, strings.Repeat("é", 1000))
	}
	if len(w.partial) > maxLine {
		t.Errorf("it keeps %d bytes of one line", len(w.partial))
	}
	for n := range 1000 {
		fmt.Fprint(&w, "\n", n)
	}
	w.flush()
	lines := output.Lines()
	if len(lines) != headLines+1+tailLines || lines[0] != `\x1b]0;title\a`+"\ufffd MASKED" || len(lines[1]) > maxShownLine+3 || lines[len(lines)-1] != "999" {
		t.Errorf("it kept %q", lines)
	}
}

func TestTheWholeOutputHasALimitAndTheLinesAroundAFailure(t *testing.T) {
	var output Output
	const count = 20_000
	for n := range count {
		output.Add(time.Duration(n), fmt.Sprintf("%-1000d", n))
	}
	whole := strings.Join(output.Whole(), "\n")
	if len(whole) > MaxOutput+100 || len(whole) < MaxOutput*9/10 || strings.Count(whole, "are left out") != 1 || !strings.Contains(whole, " 19999 ") {
		t.Errorf("it kept %d bytes", len(whole))
	}
	if shown := strings.Join(output.Lines(700), "\n"); !strings.Contains(shown, "\n695 ") || !strings.Contains(shown, "\n705 ") || strings.Contains(shown, "\n600 ") {
		t.Errorf("it showed %s", shown)
	}
}
