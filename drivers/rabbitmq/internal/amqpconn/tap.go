package amqpconn

import (
	"encoding/binary"
	"net"
	"sync/atomic"
)

// Disturbances counts what some connections have sent whose effect no count of a queue foretells: a message given back
// or rejected, or a consumer cancelled. The frames are counted as they are written, so no caller can leave one out.
type Disturbances struct{ count atomic.Int64 }

// Count never falls. A frame is in it before the call that sent it returns.
func (d *Disturbances) Count() int64 { return d.count.Load() }

// The methods that a tap looks for, as class and number.
const (
	basicCancel       = 60<<16 | 30
	basicDeliver      = 60<<16 | 60
	basicAck          = 60<<16 | 80
	basicReject       = 60<<16 | 90
	basicRecoverAsync = 60<<16 | 100
	basicRecover      = 60<<16 | 110
	basicNack         = 60<<16 | 120
)

// tap watches the frames between the client and its socket.
type tap struct {
	net.Conn
	in, out frames

	// deliveries counts basic.deliver frames. The client keeps deliveries in a buffer whose length it does not tell, so
	// nothing else can say that the buffer is empty.
	deliveries   atomic.Int64
	disturbances *Disturbances
	acksDisturb  atomic.Bool
}

func newTap(conn net.Conn, disturbances *Disturbances) *tap {
	const protocolHeader = 8 // comes before a client's first frame
	return &tap{Conn: conn, out: frames{skip: protocolHeader}, disturbances: disturbances}
}

func (t *tap) Read(p []byte) (int, error) {
	n, err := t.Conn.Read(p)
	t.in.scan(p[:n], func(method uint32) {
		if method == basicDeliver {
			t.deliveries.Add(1)
		}
	})
	return n, err
}

// Write counts a frame once it is written, so that a round trip that starts later is behind it. The client makes one
// Write at a time.
func (t *tap) Write(p []byte) (int, error) {
	n, err := t.Conn.Write(p)
	t.out.scan(p[:n], func(method uint32) {
		if t.disturbs(method) {
			t.disturbances.count.Add(1)
		}
	})
	return n, err
}

func (t *tap) disturbs(method uint32) bool {
	switch method {
	case basicCancel, basicReject, basicRecoverAsync, basicRecover, basicNack:
		return true
	}
	return method == basicAck && t.acksDisturb.Load()
}

// frames follows one direction of a connection, however its bytes are cut up.
type frames struct {
	head []byte // the start of the current frame
	skip int    // what is left of it after that
}

const (
	frameHeader = 7 // type, channel, payload size
	methodID    = 4 // class and method, first in a method frame's payload
	methodFrame = 1
)

// scan calls found for each method frame whose class and number end in data.
func (f *frames) scan(data []byte, found func(method uint32)) {
	for len(data) > 0 {
		if f.skip > 0 {
			n := min(f.skip, len(data))
			f.skip, data = f.skip-n, data[n:]
			continue
		}
		f.head, data = append(f.head, data[0]), data[1:]
		need := frameHeader
		if f.head[0] == methodFrame {
			need += methodID
		}
		if len(f.head) < need {
			continue
		}
		if f.head[0] == methodFrame {
			found(binary.BigEndian.Uint32(f.head[frameHeader:]))
		}
		f.skip = frameHeader + int(binary.BigEndian.Uint32(f.head[3:])) + 1 - need // 1 ends the frame
		f.head = f.head[:0]
	}
}
