package tap

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/drivers/worker"
)

// The client library exports no parser, so this file reads frames and their fields.

const (
	methodFrame = 1
	headerFrame = 2
	bodyFrame   = 3
	frameEnd    = 0xce

	// maxFrame is the most that the broker takes for a whole message.
	maxFrame = 512 << 20
	// maxNesting is far above that of any real table.
	maxNesting = 64
)

var wire = binary.BigEndian

// frames reads frames, and writes each byte on as it reads it.
type frames struct {
	from    io.Reader
	kind    byte
	channel uint16
	payload bytes.Buffer
}

func newFrames(from *bufio.Reader, to io.Writer) *frames {
	return &frames{from: io.TeeReader(from, to)}
}

func (f *frames) next() error {
	var head [7]byte
	if _, err := io.ReadFull(f.from, head[:]); err != nil {
		return err
	}
	f.kind, f.channel = head[0], wire.Uint16(head[1:])
	size := int64(wire.Uint32(head[3:]))
	if size > maxFrame {
		return worker.Unreadable(fmt.Sprintf("a frame of %d bytes", size))
	}
	// The buffer grows only as bytes come, so a wrong size costs no memory.
	f.payload.Reset()
	if _, err := io.CopyN(&f.payload, f.from, size+1); err != nil {
		return err
	}
	if f.payload.Bytes()[size] != frameEnd {
		return worker.Unreadable("a frame that does not end as those of AMQP 0-9-1 do")
	}
	f.payload.Truncate(int(size))
	return nil
}

// checkGreeting names the protocol of a client whose first bytes are not those of AMQP 0-9-1.
func checkGreeting(first []byte) error {
	const tlsHandshake, streamPeerProperties = 0x16, 0x0011
	switch {
	case string(first[:5]) == "AMQP\x00" && first[5] == 0, string(first[:6]) == "AMQP\x01\x01":
		return nil
	case string(first[:4]) == "AMQP":
		return worker.Unreadable("AMQP 1.0")
	case first[0] == tlsHandshake:
		return worker.Unreadable("TLS")
	case wire.Uint16(first[4:]) == streamPeerProperties:
		return worker.Unreadable("the stream protocol")
	}
	return worker.Unreadable(fmt.Sprintf("a protocol that begins with %q", first))
}

// fields reads a payload. Past its end every field is zero, as a frame that is too short is the broker's to refuse.
type fields []byte

func (f *fields) take(n uint32) []byte {
	n = uint32(min(int64(n), int64(len(*f))))
	taken := (*f)[:n]
	*f = (*f)[n:]
	return taken
}

func (f *fields) number(size uint32) (n uint64) {
	for _, b := range f.take(size) {
		n = n<<8 | uint64(b)
	}
	return n
}

func (f *fields) short() string { return string(f.take(uint32(f.number(1)))) }

func (f *fields) long() fields { return f.take(uint32(f.number(4))) }

// bits reads booleans that are packed into one byte, the first in the lowest bit.
func (f *fields) bits(into ...*bool) {
	packed := f.number(1)
	for i, flag := range into {
		*flag = packed&(1<<i) != 0
	}
}

func (f *fields) table(depth int) map[string]any {
	table := map[string]any{}
	for entries := f.long(); len(entries) > 0 && depth < maxNesting; {
		name := entries.short()
		table[name] = entries.value(depth + 1)
	}
	return table
}

// value reads a field of a table, in the type that the client library would write the same way.
func (f *fields) value(depth int) any {
	switch f.number(1) {
	case 't':
		return f.number(1) != 0
	case 'b':
		return int8(f.number(1))
	case 'B':
		return uint8(f.number(1))
	case 's':
		return int16(f.number(2))
	case 'u':
		return uint16(f.number(2))
	case 'I':
		return int32(f.number(4))
	case 'i':
		return uint32(f.number(4))
	case 'l', 'L':
		return int64(f.number(8))
	case 'f':
		return math.Float32frombits(uint32(f.number(4)))
	case 'd':
		return math.Float64frombits(f.number(8))
	case 'D':
		return amqp.Decimal{Scale: uint8(f.number(1)), Value: int32(f.number(4))}
	case 'T':
		return time.Unix(int64(f.number(8)), 0)
	case 'S':
		return string(f.long())
	case 'x':
		return bytes.Clone(f.long())
	case 'F':
		return f.table(depth)
	case 'A':
		list := []any{}
		for items := f.long(); len(items) > 0 && depth < maxNesting; {
			list = append(list, items.value(depth+1))
		}
		return list
	case 'V':
		return nil
	}
	*f = nil // the size of an unknown type is unknown too
	return nil
}

// content reads a header frame. Its flags say which properties follow, the first in the highest bit.
func (f *fields) content() (size uint64, p amqp.Publishing) {
	f.take(4) // the class and the weight
	size = f.number(8)
	flags := f.number(2)
	for i, property := range []any{
		&p.ContentType, &p.ContentEncoding, &p.Headers, &p.DeliveryMode, &p.Priority, &p.CorrelationId, &p.ReplyTo,
		&p.Expiration, &p.MessageId, &p.Timestamp, &p.Type, &p.UserId, &p.AppId,
	} {
		if flags&(1<<(15-i)) == 0 {
			continue
		}
		switch property := property.(type) {
		case *string:
			*property = f.short()
		case *uint8:
			*property = uint8(f.number(1))
		case *amqp.Table:
			*property = f.table(0)
		case *time.Time:
			*property = time.Unix(int64(f.number(8)), 0)
		}
	}
	return size, p
}

// publishToNowhere is the frame of a basic.publish that the broker confirms, and routes to no queue.
func publishToNowhere(channel uint16) []byte {
	const key = "brokerlab.nowhere"
	payload := append(wire.AppendUint32(nil, basicPublish), 0, 0, 0, byte(len(key))) // reserved, and the default exchange
	payload = append(append(payload, key...), 0)                                     // not mandatory
	frame := wire.AppendUint32(wire.AppendUint16([]byte{methodFrame}, channel), uint32(len(payload)))
	return append(append(frame, payload...), frameEnd)
}
