package amqpconn

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func frame(kind byte, payload ...byte) []byte {
	return append(append(binary.BigEndian.AppendUint32([]byte{kind, 0, 1}, uint32(len(payload))), payload...), 0xce)
}

// pipe is a connection that reads given bytes, and takes every write.
type pipe struct {
	net.Conn
	from io.Reader
}

func (p pipe) Read(data []byte) (int, error) { return p.from.Read(data) }

func (pipe) Write(data []byte) (int, error) { return len(data), nil }

func TestTapCountsDeliveriesHoweverReadsAreCut(t *testing.T) {
	deliver := frame(methodFrame, 0, 60, 0, 60, 1, 'x')
	others := [][]byte{
		frame(8),                         // a heartbeat
		frame(methodFrame, 0, 60, 0, 71), // basic.get-ok
		frame(3, deliver...),             // a body that looks like a delivery
		frame(3, 0, 60, 0, 60),
	}
	rapid.Check(t, func(t *rapid.T) {
		var wire []byte
		var want int64
		for _, pick := range rapid.SliceOf(rapid.IntRange(0, len(others))).Draw(t, "frames") {
			if pick == len(others) {
				wire, want = append(wire, deliver...), want+1
			} else {
				wire = append(wire, others[pick]...)
			}
		}
		counter := newTap(pipe{from: bytes.NewReader(wire)}, nil)
		for len(wire) > 0 {
			n := rapid.IntRange(1, len(wire)).Draw(t, "read")
			if _, err := counter.Read(make([]byte, n)); err != nil {
				t.Fatal(err)
			}
			wire = wire[n:]
		}
		if got := counter.deliveries.Load(); got != want {
			t.Fatalf("counted %d deliveries, want %d", got, want)
		}
	})
}

func TestTapCountsWhatGivesMessagesBack(t *testing.T) {
	for _, c := range []struct {
		name          string
		frame         []byte
		usual, ifAcks int64
	}{
		{"cancel", frame(methodFrame, 0, 60, 0, 30), 1, 1},
		{"reject", frame(methodFrame, 0, 60, 0, 90), 1, 1},
		{"recover", frame(methodFrame, 0, 60, 0, 110), 1, 1},
		{"nack", frame(methodFrame, 0, 60, 0, 120), 1, 1},
		{"ack", frame(methodFrame, 0, 60, 0, 80), 0, 1},
		{"publish", frame(methodFrame, 0, 60, 0, 40), 0, 0},
		{"the barrier's channel.flow", frame(methodFrame, 0, 20, 0, 20), 0, 0},
		{"the fence's queue.purge", frame(methodFrame, 0, 50, 0, 30), 0, 0},
		{"a body that looks like a nack", frame(3, frame(methodFrame, 0, 60, 0, 120)...), 0, 0},
	} {
		for acksDisturb, want := range map[bool]int64{false: c.usual, true: c.ifAcks} {
			var disturbances Disturbances
			counter := newTap(pipe{}, &disturbances)
			counter.acksDisturb.Store(acksDisturb)
			for piece := range slices.Chunk(append([]byte("AMQP\x00\x00\x09\x01"), c.frame...), 3) {
				if _, err := counter.Write(piece); err != nil {
					t.Fatal(err)
				}
			}
			if got := disturbances.Count(); got != want {
				t.Errorf("%s, where acks disturb is %v: counted %d, want %d", c.name, acksDisturb, got, want)
			}
		}
	}
}
