package work_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/internal/evidence/work"
)

func TestTornLines(t *testing.T) {
	const done = `done (\d+)`
	for _, c := range []struct{ pattern, output, want string }{
		{done, "done 1001|got 1002|done 1002", "[1001 1002] []"},
		{done, "done 1001done 1002", "[1001 1002] []"},
		{done, "done done 1001|1002", "[1001 1002] []"},
		{done, "donedone  10011002", "[1001 1002] []"},
		{done, "done done 10011002", "[1001 1002] []"},
		{done, "done|1001", "[1001] []"},
		{`^job (\d+) done$`, "job job 1001 done1002 done", "[1001 1002] []"},
		{`^job (\d+) done$`, "job 1001", "[] [1001]"},
		{done, "done start 1002|1001", "[] [1002 1001]"},
		{done, "not done: 1001", "[] [1001]"},
		{`^(\d+)$`, "10011002", "[] [1001 1002]"},
		// An ordinary line that names a message says nothing, or no loss could be shown.
		{done, "start 1001|done 1001|start 1002|error in 1002", "[1001] []"},
		{done, "done|a|b|c|d|e|start 1001", "[] []"},
		{done, "1001|1002|done 1002", "[1002] []"},
		{`(\d+) done`, "1001| done", "[1001] [1001]"},
		{done, "done 7|done 91001", "[] []"},
	} {
		lines, finished, mentioned := work.NewLines(regexp.MustCompile(c.pattern)), []int{}, []int{}
		for line := range strings.SplitSeq(c.output, "|") {
			read := lines.Read(line, func(n int) bool { return n == 1001 || n == 1002 })
			finished, mentioned = append(finished, read.Finished...), append(mentioned, read.Mentioned...)
		}
		if got := fmt.Sprint(finished, mentioned); got != c.want {
			t.Errorf("%s in %q: finished and mentioned are %s, not %s", c.pattern, c.output, got, c.want)
		}
	}
}
