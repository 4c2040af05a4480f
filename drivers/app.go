package drivers

import (
	"context"
	"io"
	"net"
	"net/netip"
	"time"
)

// AppDriver is a Driver that can serve app steps, in which a user's own program reads a queue. Its sessions must be
// [Host]s.
type AppDriver interface {
	// SupportsApps is [Driver.Supports] for a cell in which a user's own program reads a queue.
	SupportsApps(cell Cell) (AppTraits, error)

	// Readable lists the queues of a layout that a program could read.
	Readable(layout Layout) []string
	// Approach says how to send messages to one of the readable queues. It uses the given topic, or picks one if that
	// is empty.
	Approach(layout Layout, queue, topic string) (Approach, error)
}

// Approach is how a publish step reaches a queue that a load step has set up.
type Approach struct {
	Topic      string
	Native     Native // of the step; may be nil
	Replicated bool   // the queue would outlive one of three nodes
	// Fragile lists the other queues that get those messages too, and whose node must be up for a publish to be confirmed.
	Fragile []string
}

// AppTraits is what a scenario that is written for a program must know of a target.
type AppTraits struct {
	// ByTimer says that what a dead client held comes again only after the queue's ack timeout.
	ByTimer bool
	// AtMostOnce says that nothing is confirmed, acked or kept: a message reaches whoever is there, or nobody.
	AtMostOnce bool
	// Silence says how long clients take by default to notice a silent connection, where the wire does not show what a
	// program has set. It is a sentence.
	Silence string
}

// Host is a Session that lets a user's own program into the cell, through a relay that the lab runs.
type Host interface {
	// DeclareForApp takes the place of Declare for a queue that a program will read.
	DeclareForApp(ctx context.Context, queue Queue) (Limits, error)

	// Admit prepares for the copies of one program. Sync takes no account of them.
	Admit(ctx context.Context, app App) (AppEntrance, error)
}

// App is the program of an app step.
type App struct {
	Name, Queue string
	// Declared is the step that declared the queue, or nil.
	Declared *Queue
	// Yield says that the lab's queue may be replaced by the program's own, since it is empty and has no options that
	// matter. If the program declares the queue before [AppEntrance.Attached], the driver first removes the lab's, so
	// that the program's declaration stands.
	Yield bool
	// Output names the queue that gets the program's results, or is empty. If nobody has made it by
	// [AppEntrance.Attached], the driver does.
	Output string
	// Held counts the deliveries that the program has yet to answer. It reports silent if the program also has a
	// stalled connection that the broker has yet to close. It is safe for concurrent use.
	Held func() (held int64, silent bool)
}

// AppEntrance is a program's way into a cell.
type AppEntrance interface {
	// Dial connects to a node that is up. It is called concurrently.
	Dial(ctx context.Context) (conn net.Conn, node int, err error)

	// Address tells a program how to reach the cell through a relay.
	Address(relay netip.AddrPort) Address

	// Taps returns a maker of taps for the connections of one copy of the program.
	Taps() func(node int, watcher Watcher) Tap

	// Attached is called once, when every copy reads the queue. It returns when the topics of the queue's
	// step lead to what the program reads. If the program has ruled that out, the error is an [Unfit].
	Attached(ctx context.Context) error

	// Declare declares the program's queue again. If the program has declared it too, Declare repeats the program's
	// declaration.
	Declare(ctx context.Context, queue Queue) (Limits, error)

	// Busy reports whether the broker has a message for the program, or awaits its answer to one.
	Busy(ctx context.Context) (bool, error)

	// Left is called when the program has gone for good, and returns when the broker has noticed.
	Left(ctx context.Context) error
}

// Unfit is the error for a program that the lab cannot test at all. It says what the program does, in words that begin
// with "it".
type Unfit string

func (u Unfit) Error() string { return string(u) }

// Address is how a program is told where to connect.
type Address struct {
	Env    map[string]string // its environment variables
	Values map[string]string // by name, what takes the place of "{name}" in its arguments
	Secret string            // must not be shown, should the program print it
}

// Tap reads one connection of a program without changing it. Its two methods run concurrently. Each copies bytes until
// from ends, and returns that error, or an [Unreadable]. The relay holds back what a method has written until that
// method next reads, so a [Watcher] hears of a message before the other side does.
type Tap interface {
	FromClient(ctx context.Context, from io.Reader, to io.Writer) error
	FromBroker(ctx context.Context, from io.Reader, to io.Writer) error
}

// Unreadable is the error for traffic that a [Tap] cannot parse. It names what the program speaks, as in "TLS".
type Unreadable string

func (u Unreadable) Error() string { return "the relay cannot read " + string(u) }

// Watcher hears what a [Tap] reads. It is safe for concurrent use.
type Watcher interface {
	// Reading says that the connection has begun to consume from the program's queue. It may be called more than once.
	Reading()
	// Stopped says that the connection no longer consumes from the queue. The cause is nil if the program stopped by
	// itself.
	Stopped(cause *Refusal)
	// Delivered takes a delivery from the queue, without a receipt, and returns the message's number.
	Delivered(d Delivery) (n int)
	// Answered says that the program has acked, requeued or rejected message n.
	Answered(n int, answer Answer, delay time.Duration)
	// Heartbeat gives the interval that the program asked for; 0 is none.
	Heartbeat(interval time.Duration)
	// Remark says, in a sentence, what may explain why the program gets no messages.
	Remark(text string)
}

// Answer is what a program tells the broker of a delivery.
type Answer uint8

// The answers.
const (
	Acked Answer = iota
	Requeued
	Rejected
	AckedOnDelivery // the broker awaits no ack, and is done with the message as it sends it
	AckedWithLater  // its answer to a later message counts as an ack of this one, whether or not it knows
)
