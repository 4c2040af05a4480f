package streamconn

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"

	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/server"
)

// ErrCut is the cause of a Conn's end when the lab ended it.
var ErrCut = errors.New("the stream connection was closed")

// Watcher is told of each chunk before the client gets it, and says whether the client should.
type Watcher func(firstOffset int64, records int) (pass bool)

type relay struct {
	to       server.Endpoint
	listener net.Listener
	life     context.Context
	end      context.CancelCauseFunc
	running  sync.WaitGroup
	watcher  atomic.Pointer[Watcher]
}

func listen(to server.Endpoint) (*relay, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	r := &relay{to: to, listener: listener}
	r.life, r.end = context.WithCancelCause(context.Background())
	context.AfterFunc(r.life, func() { _ = listener.Close() })
	r.running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				r.end(err)
				return
			}
			r.running.Go(func() { r.serve(client) })
		}
	})
	return r, nil
}

func (r *relay) addr() *net.TCPAddr { return r.listener.Addr().(*net.TCPAddr) }

// Life ends, with the cause, when the Conn is cut or any of its connections breaks.
func (r *relay) Life() context.Context { return r.life }

// Closed reports whether its life has ended.
func (r *relay) Closed() bool { return r.life.Err() != nil }

// Watch sets the watcher of the chunks that follow.
func (r *relay) Watch(watcher Watcher) { r.watcher.Store(&watcher) }

// Cut resets every connection. The client then ends its own goroutines.
func (r *relay) Cut() {
	r.end(ErrCut)
	r.running.Wait()
}

func (r *relay) serve(client net.Conn) {
	defer func() { _ = client.Close() }()
	broker, err := kit.Dial(r.life, r.to.Stream, r.to.TLS)
	if err != nil {
		r.end(err)
		return
	}
	defer broker.Reset()
	defer context.AfterFunc(r.life, func() {
		broker.Reset()
		_ = client.Close()
	})()

	var clientLeft atomic.Bool
	r.running.Go(func() {
		// Either side's failure shows in the other direction too.
		_, _ = io.Copy(broker, client)
		clientLeft.Store(true)
		_ = broker.Close()
	})
	if err := r.forward(client, broker); err != nil && !clientLeft.Load() {
		r.end(fmt.Errorf("stream connection: %w", err))
	}
}

// forward passes the broker's frames on. It returns an error only for the broker's side.
func (r *relay) forward(client io.Writer, broker io.Reader) error {
	const bufferSize = 64 << 10
	in, out := bufio.NewReaderSize(broker, bufferSize), bufio.NewWriterSize(client, bufferSize)
	var current frame
	for {
		if err := current.read(in); err != nil {
			return err
		}
		passed := current
		switch current.key() {
		case closeResponse:
			return nil
		case openResponse:
			passed = current.openedAnywhere()
		case metadataResponse:
			passed = current.locatedAnywhere()
		case deliver:
			if watch := r.watcher.Load(); watch != nil && !(*watch)(current.chunk()) {
				passed = nil
			}
		}
		// A client that has left closes the broker's side, which ends the loop.
		_, _ = out.Write(passed)
		if in.Buffered() == 0 {
			_ = out.Flush()
		}
	}
}
