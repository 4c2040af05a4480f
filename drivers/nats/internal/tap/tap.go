// Package tap reads a program's NATS connection as a bystander. The client library's parser is tied to its
// connection, so only headers and ack subjects are left to it.
package tap

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/brokerlab/brokerlab/drivers/worker"
)

const (
	// maxLine is far above the INFO of a large cluster, and maxPayload is the most that a server can be set to take.
	maxLine    = 1 << 20
	maxPayload = 1 << 30
)

// Listener hears what passes. A message's Data is good only during the call.
type Listener interface {
	// Published is called before the server gets the message.
	Published(ctx context.Context, m *nats.Msg)
	Subscribed(subject string)
	Received(m *nats.Msg)
	// Objected takes the words of an -ERR.
	Objected(words string)
}

// Diverter is a Listener that keeps some of a program's messages from the server.
type Diverter interface {
	// Divert reports whether it takes a message. If so, the program gets any answer on the message's reply subject.
	Divert(m *nats.Msg) (answer []byte, taken bool)
}

// Tap is a [worker.Tap].
type Tap struct{ Listener }

// FromClient reads what the program sends.
func (t Tap) FromClient(ctx context.Context, from io.Reader, to io.Writer) error {
	var held bytes.Buffer // a message that may have to be kept back
	r := &reader{from: bufio.NewReader(from), to: to}
	hear := func(m *nats.Msg) { t.Published(ctx, m) }
	if diverter, ok := t.Listener.(Diverter); ok {
		r.to = &held
		hear = func(m *nats.Msg) {
			if answer, taken := diverter.Divert(m); taken {
				held.Reset()
				r.dropsLineEnd = answer == nil || m.Reply == ""
				if !r.dropsLineEnd { // the server echoes it to the program's own subscription
					fmt.Fprintf(&held, "PUB %s %d\r\n%s", m.Reply, len(answer), answer)
				}
			}
		}
	}
	const tlsHandshake = 0x16
	if first, err := r.from.Peek(1); err == nil && first[0] == tlsHandshake {
		return worker.Unreadable("TLS")
	}
	for {
		verb, rest, err := r.line()
		switch args := strings.Fields(rest); {
		case err != nil:
		case verb == "PUB", verb == "HPUB":
			err = r.message(verb == "HPUB", args, 1, hear)
		case verb == "SUB" && len(args) > 0:
			t.Subscribed(args[0])
		case verb == "GET":
			err = worker.Unreadable("HTTP or WebSocket")
		case strings.HasPrefix(verb, "AMQP"):
			err = worker.Unreadable("AMQP on a NATS target")
		}
		if err == nil {
			_, err = held.WriteTo(to)
		}
		if err != nil {
			return err
		}
	}
}

// FromBroker reads what the server sends.
func (t Tap) FromBroker(_ context.Context, from io.Reader, to io.Writer) error {
	r := &reader{from: bufio.NewReader(from), to: to, fromServer: true}
	for {
		verb, rest, err := r.line()
		switch {
		case err != nil:
		case verb == "MSG", verb == "HMSG":
			err = r.message(verb == "HMSG", strings.Fields(rest), 2, t.Received)
		case verb == "-ERR":
			t.Objected(strings.Trim(rest, "'"))
		}
		if err != nil {
			return err
		}
	}
}

// reader writes on all that it reads.
type reader struct {
	from       *bufio.Reader
	to         io.Writer
	fromServer bool
	payload    bytes.Buffer

	dropsLineEnd bool // the payload before it was not passed on
}

// line reads a control line. The line end after a payload is read as an empty one.
func (r *reader) line() (verb, rest string, err error) {
	var line []byte
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
		var part []byte
		if part, err = r.from.ReadSlice('\n'); len(line)+len(part) > maxLine {
			return "", "", worker.Unreadable(fmt.Sprintf("a line of more than %d bytes", maxLine))
		}
		line = append(line, part...)
	}
	if err != nil {
		return "", "", err
	}
	verb = strings.TrimSpace(string(line))
	if i := strings.IndexAny(verb, " \t"); i >= 0 {
		verb, rest = verb[:i], strings.TrimSpace(verb[i:])
	}
	switch verb = strings.ToUpper(verb); {
	case r.dropsLineEnd:
		line, r.dropsLineEnd = nil, false
	case verb == "INFO" && r.fromServer:
		line = withoutAddresses(line, rest)
	case (verb == "PUB" || verb == "HPUB") && domainAPI.MatchString(rest) && !strings.HasPrefix(rest, plainAPI):
		rest = domainAPI.ReplaceAllLiteralString(rest, plainAPI)
		line = fmt.Appendf(nil, "%s %s\r\n", verb, rest)
	}
	_, err = r.to.Write(line)
	return verb, rest, err
}

// A server that has a JetStream domain maps that domain's API to the plain one. The lab's has none, so the tap does.
var domainAPI = regexp.MustCompile(`^\$JS\.[^.\s]+\.API\.`)

const plainAPI = "$JS.API."

// withoutAddresses takes the other nodes out of an INFO, as a client would dial them and so get round the relay.
func withoutAddresses(line []byte, text string) []byte {
	var info map[string]json.RawMessage
	if json.Unmarshal([]byte(text), &info) != nil || info["connect_urls"] == nil && info["ws_connect_urls"] == nil {
		return line
	}
	delete(info, "connect_urls")
	delete(info, "ws_connect_urls")
	rest, _ := json.Marshal(info) // what was just decoded always encodes
	return fmt.Appendf(nil, "INFO %s\r\n", rest)
}

// message reads a payload. The arguments are a subject, as many more as make up fixed, perhaps a reply subject, and the sizes.
func (r *reader) message(hasHeader bool, args []string, fixed int, hear func(*nats.Msg)) error {
	sizes := make([]int, 1, 2) // of the whole, and of the header
	if hasHeader {
		sizes = sizes[:2]
	}
	var err error
	for i := 0; i < len(sizes) && err == nil && len(args) > 0; i++ {
		sizes[i], err = strconv.Atoi(args[len(args)-1])
		args = args[:len(args)-1]
	}
	whole, header := sizes[0], sizes[:2][1]
	if err != nil || len(args) < fixed || header < 0 || header > whole || whole > maxPayload {
		return worker.Unreadable("a message whose first line is not of the NATS protocol")
	}
	r.payload.Reset()
	if _, err := io.CopyN(&r.payload, io.TeeReader(r.from, r.to), int64(whole)); err != nil {
		return err
	}
	m := &nats.Msg{Subject: args[0], Data: r.payload.Bytes()[header:]}
	if len(args) > fixed {
		m.Reply = args[fixed]
	}
	if header > 0 {
		m.Header, _ = nats.DecodeHeadersMsg(r.payload.Bytes()[:header]) // a malformed one is the other side's to refuse
	}
	hear(m)
	return nil
}

// Metadata reads the reply subject of a JetStream delivery, or returns nil.
func Metadata(reply string) *nats.MsgMetadata {
	meta, err := (&nats.Msg{Reply: reply, Sub: &nats.Subscription{}}).Metadata()
	if err != nil {
		return nil
	}
	return meta
}
