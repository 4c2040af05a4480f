package definitions

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/drivers/internal/jsonfile"
)

// madeUpName matches the names that the broker, Spring, Celery and others make up for one process's queue.
var madeUpName = regexp.MustCompile(`^(amq|spring)\.gen-|\.anonymous\.|[0-9a-fA-F]{8}(-?[0-9a-fA-F]{4}){3}-?[0-9a-fA-F]{12}`)

// Declared turns the HTTP API's export of one vhost into a file that is the same for each run of a program. It is nil if
// there is no queue or exchange. Bound names the exchanges that have a binding, even one that the export leaves out.
func Declared(export []byte, bound []string) ([]byte, error) {
	var f file
	if err := json.Unmarshal(export, &f); err != nil {
		return nil, err
	}
	v := &Vhost{Vhosts: []Settings{{Name: "/"}}, Policies: f.Policies, Exchanges: f.Exchanges, Queues: f.Queues, Bindings: f.Bindings}
	v.leaveOutPassing(bound)
	if len(v.Queues)+len(v.Exchanges) == 0 {
		return nil, nil
	}
	inOrder(v.Policies, func(p *Policy) *string { return &p.Vhost })
	inOrder(v.Exchanges, func(x *Exchange) *string { return &x.Vhost })
	inOrder(v.Queues, func(q *Queue) *string { return &q.Vhost })
	inOrder(v.Bindings, func(b *Binding) *string { return &b.Vhost })
	return jsonfile.Encode(v)
}

// inOrder sorts objects, and takes the cell's name for its vhost out of them.
func inOrder[T any](objects []T, vhost func(*T) *string) {
	for i := range objects {
		*vhost(&objects[i]) = "/"
	}
	slices.SortFunc(objects, func(a, b T) int {
		first, _ := json.Marshal(a) // they came from JSON
		second, _ := json.Marshal(b)
		return cmp.Compare(string(first), string(second))
	})
}

// leaveOutPassing takes out the auto-delete queues that are named for one process, and the exchanges that serve only those.
// The export has left out exclusive queues already.
func (v *Vhost) leaveOutPassing(bound []string) {
	host, _ := os.Hostname() // without one, no name has it
	passing := map[string]bool{}
	v.Queues = slices.DeleteFunc(v.Queues, func(q Queue) bool {
		passing[q.Name] = q.AutoDelete.On() && (madeUpName.MatchString(q.Name) || host != "" && strings.Contains(q.Name, "@"+host))
		return passing[q.Name]
	})
	needed := map[string]bool{}
	v.Bindings = slices.DeleteFunc(v.Bindings, func(b Binding) bool {
		goes := !b.ToExchange() && passing[b.Destination]
		needed[b.Source] = needed[b.Source] || !goes
		needed[b.Destination] = needed[b.Destination] || b.ToExchange()
		return goes
	})
	for _, q := range v.Queues {
		needed[fmt.Sprint(q.Arguments["x-dead-letter-exchange"])] = true
	}
	v.Exchanges = slices.DeleteFunc(v.Exchanges, func(x Exchange) bool { return !needed[x.Name] && slices.Contains(bound, x.Name) })
	v.LeftOut = []string{"any queue that lasts only as long as one process, as it is exclusive, or auto-delete with a made-up name"}
}
