package launch

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"

	"github.com/brokerlab/brokerlab/drivers"
)

// cluster is a launched broker. It is the same for processes and containers.
type cluster struct {
	spec     Spec
	host     host
	password string

	// life ends when Stop is called. Stop then takes working, which a fault holds while it acts.
	life    context.Context
	end     context.CancelFunc
	working sync.Mutex
	closing sync.Once
	closed  error

	mu      sync.Mutex
	nodes   []node // node n is at n-1
	info    Info
	version string // as announced at the first boot
}

// node is the state of one node. Callers get copies.
type node struct {
	number   int
	version  string
	instance instance // nil until it is first started
	log      *tail
	state    state
	cut      bool
}

type state int

const (
	late state = iota
	booting
	running
	paused
	down // by request
)

const administrator = "brokerlab"

func (c *cluster) node(number int) node {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.nodes[number-1]
}

func (c *cluster) update(number int, change func(*node)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change(&c.nodes[number-1])
}

func (c *cluster) Logs() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	logs := make([]string, len(c.nodes))
	for i, n := range c.nodes {
		logs[i] = n.log.text()
	}
	return logs
}

// where lists the nodes that pass a test, in order.
func (c *cluster) where(test func(node) bool) []int {
	c.mu.Lock()
	defer c.mu.Unlock()
	var numbers []int
	for _, n := range c.nodes {
		if test(n) {
			numbers = append(numbers, n.number)
		}
	}
	return numbers
}

func (n node) up() bool { return n.state == running && !n.cut }

// alive reports whether the node ought to have a process.
func (n node) alive() bool { return n.state == running || n.state == paused }

func (c *cluster) Up() []int { return c.where(node.up) }

func (c *cluster) Addr(number int, port string) string {
	if number < 1 || number > len(c.nodes) || c.node(number).instance == nil {
		return ""
	}
	return c.node(number).instance.addr(port)
}

func (c *cluster) Server() drivers.Server {
	c.mu.Lock()
	defer c.mu.Unlock()
	return drivers.Server{Version: c.version, Nodes: c, User: administrator, Password: c.password}
}

func (c *cluster) Info() Info {
	c.mu.Lock()
	defer c.mu.Unlock()
	info := c.info
	info.Settings = maps.Clone(info.Settings)
	return info
}

func (c *cluster) Memory(ctx context.Context) (int64, error) {
	var total int64
	for _, number := range c.where(node.alive) {
		bytes, err := c.node(number).instance.memory(ctx)
		if err != nil {
			return 0, fmt.Errorf("reading the memory of %s: %w", c.name(number), err)
		}
		total += bytes
	}
	return total, nil
}

func (c *cluster) Trouble() error {
	if c.life.Err() != nil {
		return errStopped
	}
	for _, number := range c.where(func(n node) bool { return n.instance != nil }) {
		n := c.node(number)
		// A kill marks the node first, so the state is read again after the exit has been seen.
		if hasExited(n.instance) {
			if now := c.node(number); now.alive() && now.instance == n.instance {
				return n.log.after(fmt.Errorf("%s died unasked (%s)", c.name(number), n.instance.status()))
			}
		}
		if alarm := n.log.raised(); alarm != "" && !c.spec.invitesAlarms() {
			return n.log.after(fmt.Errorf("%s raised an alarm (%s)", c.name(number), alarm))
		}
	}
	return nil
}

func (c *cluster) Alarms() (alarms []string) {
	for _, number := range c.where(func(n node) bool { return n.log.raised() != "" && c.spec.invitesAlarms() }) {
		alarms = append(alarms, fmt.Sprintf("%s raised an alarm: %s", c.name(number), c.node(number).log.raised()))
	}
	return alarms
}

func (c *cluster) Probe(ctx context.Context) error {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	for _, number := range c.Up() {
		if err := c.handshake(number)(ctx); err != nil {
			return fmt.Errorf("%s: %w", c.name(number), err)
		}
	}
	return nil
}

var errStopped = errors.New("the broker has been stopped")

func (c *cluster) Stop() error {
	c.closing.Do(func() {
		c.end()
		c.working.Lock()
		defer c.working.Unlock()
		c.closed = c.host.close()
	})
	return c.closed
}

// name is a node as messages call it.
func (c *cluster) name(number int) string {
	name := c.spec.Broker.Title + " " + c.node(number).version
	if len(c.nodes) > 1 {
		name += fmt.Sprintf(" node %d", number)
	}
	return name
}
