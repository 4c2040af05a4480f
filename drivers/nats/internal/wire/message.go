package wire

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/brokerlab/brokerlab/drivers"
)

// The lab's own headers.
const (
	numberHeader  = "Brokerlab-N"
	ReplierHeader = "Brokerlab-From"
	DiedInHeader  = "Brokerlab-Died-In"
	ReasonHeader  = "Brokerlab-Reason"
)

var ownHeaders = []string{numberHeader, ReplierHeader, DiedInHeader, ReasonHeader}

// PinHeader tells a pinned client its id, which is random.
const PinHeader = "Nats-Pin-Id"

// The headers of an atomic batch.
const (
	BatchHeader       = "Nats-Batch-Id"
	BatchPlaceHeader  = "Nats-Batch-Sequence"
	BatchCommitHeader = "Nats-Batch-Commit"
)

// Encoder builds the messages of one publisher, reusing its memory.
type Encoder struct {
	Fixed nats.Header // goes on every message

	msg    nats.Msg
	number [1]string
}

// Encode returns a message that is good until the next call. NATS headers hold only text.
func (e *Encoder) Encode(m *drivers.Message, reply string) *nats.Msg {
	if e.msg.Header == nil {
		e.msg.Header = nats.Header{}
	}
	header := e.msg.Header
	if len(header) > 1 || m.Form != nil {
		clear(header)
	}
	e.number[0] = strconv.Itoa(m.N)
	header[numberHeader] = e.number[:]
	maps.Copy(header, e.Fixed)
	if m.ID != "" {
		header.Set(nats.MsgIdHdr, m.ID)
	}
	for name, value := range m.Headers {
		header.Set(name, fmt.Sprint(value))
	}
	if m.Form != nil {
		applyForm(header, m.Form)
	}
	e.msg.Subject, e.msg.Reply, e.msg.Data = m.Topic, reply, m.Body
	return &e.msg
}

// applyForm gives a message for a user's program its headers.
func applyForm(header nats.Header, form *drivers.Form) {
	if captured, ok := form.Properties.(nats.Header); ok {
		maps.Copy(header, captured)
	}
	if form.ContentType != "" {
		header.Set("Content-Type", form.ContentType)
	}
	if form.Unmarked {
		delete(header, numberHeader)
	}
}

// causes gives the cause of a dead letter for each kind of advisory.
var causes = map[string]drivers.Cause{"terminated": drivers.CauseRejected, "max_deliver": drivers.CauseDeliveryLimit}

// NumberOf returns a message's number, or 0 for one of someone else's.
func NumberOf(m *nats.Msg) int {
	n, _ := strconv.Atoi(m.Header.Get(numberHeader))
	return n
}

// Decode returns what a message says of its delivery.
func Decode(m *nats.Msg) drivers.Delivery {
	d := drivers.Delivery{N: NumberOf(m), Offset: drivers.None, Body: m.Data}
	var diedIn string
	d.Topic, d.Shard = topicOf(m.Subject)
	for name, values := range m.Header {
		switch name {
		case DiedInHeader:
			diedIn = values[0]
		case ReasonHeader:
			d.Reason = values[0]
		case numberHeader, ReplierHeader, PinHeader:
		default:
			if d.Headers == nil {
				d.Headers = map[string]any{}
			}
			d.Headers[name] = strings.Join(values, ", ")
		}
	}
	if diedIn != "" {
		d.Deaths = []drivers.Death{{Queue: diedIn, Cause: causes[d.Reason], Count: 1}}
	}
	return d
}

// Copy returns a message with the same number, headers and body for another subject.
func Copy(m *nats.Msg, subject string) *nats.Msg {
	header := nats.Header{}
	maps.Copy(header, m.Header)
	for _, name := range []string{DiedInHeader, ReasonHeader, PinHeader, BatchHeader, BatchPlaceHeader, BatchCommitHeader} {
		header.Del(name)
	}
	return &nats.Msg{Subject: subject, Header: header, Data: m.Data}
}

// Fit returns a message as it is to be sent, which is without the lab's own headers if a limit would count them.
func (c *Conn) Fit(m *nats.Msg) *nats.Msg {
	a := c.account
	stream, limit := a.Labels.limitsFor(m.Subject), c.MaxPayload()
	if stream.MaxMsgSize > 0 {
		limit = min(limit, stream.MaxMsgSize)
	}
	over := wireSize(m) > limit
	counted := stream.MaxBytes > 0 && len(a.Plan.Loads) == 0 // not under inspect, which fills a stream with equal bodies
	if !over && !counted {
		return m
	}
	bare := &nats.Msg{Subject: m.Subject, Reply: m.Reply, Data: m.Data, Header: maps.Clone(m.Header)}
	for _, name := range ownHeaders {
		delete(bare.Header, name)
	}
	switch {
	case len(bare.Header) == len(m.Header), wireSize(bare) > limit:
	case a.Labels.keep(m):
		return bare
	case over:
		a.Labels.mu.Lock()
		defer a.Labels.mu.Unlock()
		a.Labels.err = drivers.Skipped(fmt.Sprintf(
			"A limit of %d bytes leaves no room for the lab's own header, and two messages have the same body, so the lab cannot tell them apart. "+
				"Put {n} in the body.", limit))
	default:
		a.Evidence.Note("Messages with equal bodies carry their numbers in a header, whose 30 bytes or so count towards max_bytes. Put {n} in the body to avoid that.")
	}
	return m
}

// wireSize is what the limits on a message's size count: its body, and its headers as they go on the wire.
func wireSize(m *nats.Msg) int64 {
	size := len(m.Data)
	if len(m.Header) > 0 {
		size += len("NATS/1.0\r\n\r\n")
	}
	for name, values := range m.Header {
		for _, value := range values {
			size += len(name) + len(": \r\n") + len(value)
		}
	}
	return int64(size)
}

// Send publishes a message and gives its outcome the result sent, unless the client or its permissions refuse it.
// An error says that the connection is gone.
func (c *Conn) Send(ctx context.Context, m *nats.Msg, outcome *drivers.Outcome, sent drivers.Result) error {
	err := c.Permitted(ctx, func() error { return c.PublishMsg(c.Fit(m)) })
	if err == nil {
		outcome.Result = sent
		return nil
	}
	return c.refuse(err, outcome)
}

func (c *Conn) refuse(err error, outcome *drivers.Outcome) error {
	err = c.Explain(err)
	if refusal := RefusalIn(err); refusal != nil && !c.IsClosed() {
		outcome.Result, outcome.Refusal = drivers.Refused, refusal
		return nil
	}
	return err
}

// Unanswered gives an outcome the refusal, if any, behind a request's error. It returns what is left
// of the error: nothing for a refusal or a time-out.
func (c *Conn) Unanswered(ctx context.Context, err error, outcome *drivers.Outcome) error {
	if errors.Is(err, ctx.Err()) {
		return nil
	}
	return c.refuse(err, outcome)
}
