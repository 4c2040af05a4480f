package consume

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/brokerlab/brokerlab/drivers/worker"
)

// The barrier cannot reach a consumer that is a user's program, or one whose connection is suspended. So it asks
// less of a part that has one, and counts of such a part go by what the relay has seen.

// Program is what the driver knows of a user's program that consumes from a queue.
type Program struct {
	part string
	held func() (held int64, silent bool)
	left atomic.Int64 // counts the times that it has gone

	mu     sync.Mutex
	broken map[int]int64 // by node, the consumers that it had when the broker's side broke a connection
}

// AddProgram enters a user's program.
func (r *Registry) AddProgram(app worker.App) *Program {
	p := &Program{part: app.Queue, held: app.Held, broken: map[int]int64{}}
	r.consumed.Store(app.Queue, true)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.programs = append(r.programs, p)
	return p
}

// Broke notes that the broker's side has broken a connection with that many consumers.
func (p *Program) Broke(node, consumers int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.broken[node] += int64(consumers)
}

func (r *Registry) programsOf(part string) []*Program {
	return slices.DeleteFunc(snapshot(&r.mu, &r.programs), func(p *Program) bool { return p.part != part })
}

// outOfReach reports whether a part has a consumer that the barrier cannot reach.
func (r *Registry) outOfReach(part string) bool {
	return slices.ContainsFunc(r.programsOf(part), func(p *Program) bool { return p.left.Load() == 0 }) ||
		slices.ContainsFunc(r.consumersOf(part), func(c *consumer) bool { return c.conn.Silent() })
}

// heldByPrograms counts a part's messages that programs have yet to answer.
func (r *Registry) heldByPrograms(part string) (sum int64) {
	for _, p := range r.programsOf(part) {
		if p.left.Load() == 0 {
			held, _ := p.held()
			sum += held
		}
	}
	return sum
}

// programsDown counts, by node, the programs' consumers of a part that went down with that node.
func (r *Registry) programsDown(part string) map[int]int64 {
	down := map[int]int64{}
	for _, p := range r.programsOf(part) {
		p.mu.Lock()
		for node, consumers := range p.broken {
			if consumers > 0 && !r.vhost.IsUp(node) {
				down[node] += consumers
			}
		}
		p.mu.Unlock()
	}
	return down
}
