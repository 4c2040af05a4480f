// Package relay stands between a user's program and its broker, on loopback. It lets a driver's tap read
// each connection, and can reset the connections or make them go silent.
package relay

import (
	"context"
	"errors"
	"maps"
	"net"
	"net/netip"
	"slices"
	"sync"

	"github.com/brokerlab/brokerlab/drivers/worker"
)

// The causes of a connection's end that are not the broker's doing.
var (
	ErrCut        = errors.New("the lab reset its connection")
	ErrClientLeft = errors.New("the program closed its connection")
)

// Dial connects to a node of the broker, or for 0 to any, and says which it reached.
type Dial func(ctx context.Context, node int) (conn net.Conn, reached int, err error)

// Observer follows one connection.
type Observer interface {
	worker.Tap
	// Silent hears when the connection stalls, and when it heals.
	Silent(silent bool)
	// Drops is asked before bytes that the tap has read are sent on, and may have them lost on their way.
	Drops(fromClient bool) bool
	// Ended is the last call. The cause is [ErrCut], [ErrClientLeft], a [worker.Unreadable], or else the broker's doing.
	Ended(cause error)
}

// Relay is safe for concurrent use.
type Relay struct {
	first   netip.AddrPort
	room    chan struct{} // has an item for each open connection
	dial    Dial
	observe func(node int) Observer
	life    context.Context
	end     context.CancelCauseFunc
	running sync.WaitGroup

	mu        sync.Mutex
	listeners map[int]*net.TCPListener // by the node that each leads to; 0 is any
	links     map[*link]struct{}
	full      bool // it has turned a connection away
}

// Listen starts a relay. While no node can be dialled, it resets each connection that it accepts.
func Listen(dial Dial, observe func(node int) Observer) (*Relay, error) {
	r := &Relay{dial: dial, observe: observe, room: make(chan struct{}, MaxLinks), listeners: map[int]*net.TCPListener{}, links: map[*link]struct{}{}}
	r.life, r.end = context.WithCancelCause(context.Background())
	first, err := r.AddrOf(0)
	if err != nil {
		r.end(err)
		return nil, err
	}
	r.first = first
	return r, nil
}

// Addr is where the program connects first. It leads to any node.
func (r *Relay) Addr() netip.AddrPort { return r.first }

// AddrOf returns the address that leads to one node, and opens its port the first time.
func (r *Relay) AddrOf(node int) (netip.AddrPort, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.life.Err() != nil {
		return netip.AddrPort{}, net.ErrClosed
	}
	if r.listeners[node] == nil {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			return netip.AddrPort{}, err
		}
		r.listeners[node] = listener
		r.running.Go(func() { r.accept(listener, node) })
	}
	addr := r.listeners[node].Addr().(*net.TCPAddr).AddrPort()
	return netip.AddrPortFrom(addr.Addr().Unmap(), addr.Port()), nil
}

// MaxLinks keeps a program that leaks connections from using up the lab's descriptors.
const MaxLinks = 1024

// WasFull reports whether the relay has turned a connection away, as it had [MaxLinks] already.
func (r *Relay) WasFull() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.full
}

func (r *Relay) accept(listener net.Listener, node int) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		select {
		case r.room <- struct{}{}:
			r.running.Go(func() {
				r.serve(client, node)
				<-r.room
			})
		default:
			r.mu.Lock()
			r.full = true
			r.mu.Unlock()
			reset(client)
		}
	}
}

func (r *Relay) serve(client net.Conn, wanted int) {
	broker, node, err := r.dial(r.life, wanted)
	if err != nil {
		reset(client)
		return
	}
	l := newLink(r.life, client, broker, r.observe(node))
	r.mu.Lock()
	r.links[l] = struct{}{}
	r.mu.Unlock()
	l.run()
	r.mu.Lock()
	delete(r.links, l)
	r.mu.Unlock()
}

func (r *Relay) current() []*link {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Keys(r.links))
}

// Cut resets the connections that are open, and returns when their observers know. It counts them.
func (r *Relay) Cut() int {
	links := r.current()
	for _, l := range links {
		l.end(ErrCut)
	}
	for _, l := range links {
		<-l.done
	}
	return len(links)
}

// Stall holds up the connections that are open, in both directions, and counts them. Not even a close gets
// through. New connections work.
func (r *Relay) Stall() int {
	links := r.current()
	for _, l := range links {
		l.setSilent(true)
	}
	return len(links)
}

// Heal lets through all that was held up.
func (r *Relay) Heal() {
	for _, l := range r.current() {
		l.setSilent(false)
	}
}

// Open counts the connections that work, and those that are stalled and that the broker has yet to close.
func (r *Relay) Open() (working, stalled int) {
	for _, l := range r.current() {
		if l.gate.Load() == nil {
			working++
		} else if !l.broker.ended.Load() {
			stalled++
		}
	}
	return working, stalled
}

// Close resets every connection, and returns when no goroutine is left. It may be repeated.
func (r *Relay) Close() {
	r.end(ErrCut)
	r.mu.Lock()
	for _, listener := range r.listeners {
		_ = listener.Close() // it fails only if it is closed already
	}
	r.mu.Unlock()
	r.running.Wait()
}
