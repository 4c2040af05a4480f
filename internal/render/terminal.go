package render

import (
	"fmt"
	"io"

	"github.com/brokerlab/brokerlab/internal/report"
)

// Terminal prints a report for people.
func Terminal(w io.Writer, r *report.Report) {
	for _, result := range r.Results {
		fmt.Fprintln(w, Plain(fmt.Sprint(result.Scenario, " ", result.Target, " ", result.Status, " ", result.Verdict, " ", result.Answer, " ", result.Reason)))
	}
	fmt.Fprintln(w, count(len(r.Results), "cell"))
}
