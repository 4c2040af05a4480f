package relay

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brokerlab/brokerlab/drivers/worker"
)

const (
	chunkSize = 32 << 10
	// readAhead is how many chunks of a side are read while a link is stalled, as a network's buffers would
	// take them. It lets the relay see that the broker has given up.
	readAhead = 128
	// lingering is how long a side has to close its end, once the other has.
	lingering = time.Second
)

// link is one connection of a program, with its counterpart to the broker.
type link struct {
	client, broker *side
	observer       Observer
	life           context.Context
	end            context.CancelCauseFunc
	done           chan struct{}

	telling sync.Mutex                    // held while the observer hears of a stall, or of the end
	gate    atomic.Pointer[chan struct{}] // set while the link is stalled, and closed when it heals
}

// side is one of a link's two sockets.
type side struct {
	conn   net.Conn
	chunks chan []byte // closed when nothing more will come
	err    error       // why; set before that
	ended  atomic.Bool
}

func newLink(ctx context.Context, client, broker net.Conn, observer Observer) *link {
	l := &link{
		client:   &side{conn: client, chunks: make(chan []byte, readAhead)},
		broker:   &side{conn: broker, chunks: make(chan []byte, readAhead)},
		observer: observer, done: make(chan struct{}),
	}
	l.life, l.end = context.WithCancelCause(ctx)
	return l
}

func (l *link) run() {
	var readers, pumps sync.WaitGroup
	readers.Go(l.client.read)
	readers.Go(l.broker.read)
	pumps.Go(func() { l.pump(l.client, l.broker, l.observer.FromClient, ErrClientLeft) })
	pumps.Go(func() { l.pump(l.broker, l.client, l.observer.FromBroker, nil) })

	<-l.life.Done()
	cause := context.Cause(l.life)
	_, unreadable := errors.AsType[worker.Unreadable](cause)
	abrupt := unreadable || errors.Is(cause, ErrCut) || !errors.Is(cause, io.EOF)
	for _, s := range []*side{l.client, l.broker} {
		s.hangUp(abrupt)
	}
	pumps.Wait()
	l.telling.Lock()
	l.observer.Ended(cause)
	l.telling.Unlock()
	close(l.done)
	for _, s := range []*side{l.client, l.broker} {
		for range s.chunks { //nolint:revive // closing a socket with unread data would reset it
		}
		_ = s.conn.Close() // it fails only after a reset
	}
	readers.Wait()
}

func (s *side) read() {
	defer close(s.chunks)
	defer s.ended.Store(true)
	buffer := make([]byte, chunkSize)
	for s.err == nil {
		var n int
		if n, s.err = s.conn.Read(buffer); n > 0 {
			s.chunks <- bytes.Clone(buffer[:n])
		}
	}
}

// hangUp ends a socket in the way that the other one ended.
func (s *side) hangUp(abrupt bool) {
	half, ok := s.conn.(interface{ CloseWrite() error })
	if abrupt || !ok {
		reset(s.conn)
		return
	}
	// Either fails only on a socket that has ended.
	_ = s.conn.SetDeadline(time.Now().Add(lingering))
	_ = half.CloseWrite()
}

func reset(conn net.Conn) {
	if secured, ok := conn.(*tls.Conn); ok {
		conn = secured.NetConn()
	}
	// Either fails only on a socket that is closed already.
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0)
	}
	_ = conn.Close()
}

// pump takes one direction through the tap, and ends the link when that direction ends.
func (l *link) pump(from, to *side, tap func(context.Context, io.Reader, io.Writer) error, who error) {
	f := &flow{link: l, from: from, to: to}
	err := tap(l.life, f, &f.passed)
	if _, unreadable := errors.AsType[worker.Unreadable](err); !unreadable {
		err = errors.Join(who, cmp.Or(f.err, err)) // to the tap, an end inside a frame is another error
	}
	l.end(err)
}

// flow is what a tap reads in one direction. Each read that needs more first sends on what the tap has written.
type flow struct {
	*link
	from, to *side
	unread   []byte
	passed   bytes.Buffer
	err      error
}

func (f *flow) Read(p []byte) (int, error) {
	if len(f.unread) == 0 && f.err == nil {
		if f.passed.Len() > 0 && !f.observer.Drops(f.from == f.client) {
			// If that side has gone, its own flow ends the link, once it has passed on that side's last words.
			_, _ = f.to.conn.Write(f.passed.Bytes())
		}
		f.passed.Reset()
		f.unread, f.err = f.next()
	}
	n := copy(p, f.unread)
	f.unread = f.unread[n:]
	return n, f.err
}

func (f *flow) next() (chunk []byte, err error) {
	open := true
	select {
	case chunk, open = <-f.from.chunks:
	case <-f.life.Done():
	}
	if gate := f.gate.Load(); gate != nil {
		select {
		case <-*gate:
		case <-f.life.Done():
		}
	}
	switch {
	case f.life.Err() != nil:
		return nil, context.Cause(f.life)
	case !open:
		return nil, f.from.err
	}
	return chunk, nil
}

func (l *link) setSilent(silent bool) {
	l.telling.Lock()
	defer l.telling.Unlock()
	switch gate := l.gate.Load(); {
	case l.life.Err() != nil:
	case silent && gate == nil:
		l.gate.Store(new(make(chan struct{})))
		l.observer.Silent(true)
	case !silent && gate != nil:
		l.observer.Silent(false)
		l.gate.Store(nil)
		close(*gate)
	}
}
