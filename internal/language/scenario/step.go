package scenario

import (
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/language/expression"
)

// Step is one entry of steps.
type Step struct {
	Word    string // "queue", "settle", "kill" and so on
	Line    int
	Label   string
	Only    []string
	MayFail bool
	Native  map[string]drivers.Native // by target
	Words   []drivers.Word            // what a driver must know to serve it
	Do      Operation
}

// Operation is one of the types below, by value.
type Operation interface{ operation() }

// tailored is an Operation that differs between targets.
type tailored interface {
	on(target string, native drivers.Native) Operation
}

func (q Queue) on(_ string, native drivers.Native) Operation {
	q.Native = native
	return q
}

func (c Consumer) on(_ string, native drivers.Native) Operation {
	c.Native = native
	return c
}

func (f Fetch) on(_ string, native drivers.Native) Operation {
	f.Native = native
	return f
}

func (p Publish) on(_ string, native drivers.Native) Operation {
	p.Native = native
	return p
}

func (c Change) on(target string, _ drivers.Native) Operation {
	if after, isUpdate := c.after[target]; isUpdate {
		c.Queue = after
	}
	return c
}

// Change acts on a live queue. The driver does all of it.
type Change struct {
	drivers.Change
	after map[string]drivers.Queue // by target, what an update leaves
}

// User makes a login.
type User struct{ drivers.User }

// Queue declares a queue.
type Queue struct{ drivers.Queue }

// Consumer attaches consumers. The runner sets each one's Name and Index, and the time in From.
type Consumer struct {
	drivers.Consumer          // Name is the bare name; Uses covers OnMessage
	Names            []string // one for each consumer of the step
	FromLabel        string   // the step that from.time names
	OnMessage        []Action // never empty; the last repeats
	Work             time.Duration
}

// Fetch asks once for what a queue has. Several fetches may share a name.
type Fetch struct {
	drivers.Consumer
	Count     int
	OnMessage []Action
}

// Publish sends messages. The runner puts each one's number in place of "{n}", and its key in place of "{key}".
type Publish struct {
	drivers.Publishing
	Request    bool
	Count      int
	Size       int     // body bytes
	Body       *string // in place of Size
	Keys       int     // how many there are to cycle through; with 0, "{key}" is plain text
	ID         string
	Headers    map[string]any
	Rate       float64 // messages a second; 0 is as fast as it goes
	Background bool
	Timeout    time.Duration // for a reply or a confirm; 0 leaves it to the runner
}

// Crash resets the sockets of the consumers that go by a name.
type Crash struct{ Name string }

// Finish acks what the consumers that go by a name hold.
type Finish struct{ Name string }

// Stop ends the consumers that go by a name, or the background publisher with that label.
type Stop struct {
	Name string
	How  Leaving
}

// Leaving is how a consumer stops.
type Leaving string

// The ways to stop.
const (
	Drain       Leaving = "drain"       // handle the client's buffer, finish what it holds, then leave
	Unsubscribe Leaving = "unsubscribe" // drop the client's buffer, finish what it holds, then leave
	Close       Leaving = "close"       // say goodbye at once, and finish nothing
)

// Await waits for a condition. With Within, the scenario goes on when that time is up.
type Await struct {
	Until  *expression.Expr
	Within time.Duration
}

// Wait lets time pass.
type Wait struct{ For time.Duration }

// Settle waits until the broker has nothing more to give.
type Settle struct{}

// Record takes facts now.
type Record struct{ Facts []Named }

// API calls the broker's own API; with Until, again and again.
type API struct {
	drivers.Call
	Until  *expression.Expr
	Within time.Duration
}

func (Queue) operation()    {}
func (Change) operation()   {}
func (User) operation()     {}
func (Consumer) operation() {}
func (Fetch) operation()    {}
func (Publish) operation()  {}
func (Crash) operation()    {}
func (Finish) operation()   {}
func (Stop) operation()     {}
func (Await) operation()    {}
func (Wait) operation()     {}
func (Settle) operation()   {}
func (Record) operation()   {}
func (API) operation()      {}
