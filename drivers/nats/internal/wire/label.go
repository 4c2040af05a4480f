package wire

import (
	"encoding/json"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"strconv"
	"sync"

	"github.com/nats-io/nats.go"

	"github.com/brokerlab/brokerlab/drivers"
)

// labels stands in for the lab's own headers where the server would count them against a limit. Such a message goes
// without them, and is known again by its body.
type labels struct {
	mu      sync.RWMutex
	limits  map[string]sizeLimits // by stream, if it has any
	numbers map[uint64]int        // by the hash of a body
	others  map[parcel]nats.Header
	trouble error
}

// sizeLimits is what a stream's configuration says of sizes. To JetStream, 0 and below mean no limit.
type sizeLimits struct {
	Name       string
	Subjects   []string
	MaxMsgSize int64 `json:"max_msg_size"`
	MaxBytes   int64 `json:"max_bytes"`
}

// parcel is a body under one subject.
type parcel struct {
	subject string
	body    uint64
}

var bodySeed = maphash.MakeSeed()

// learn reads the server's answer to a call that has made or updated a stream.
func (l *labels) learn(answer []byte) {
	var echo struct{ Config sizeLimits }
	if json.Unmarshal(answer, &echo) != nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if stream := echo.Config; stream.MaxMsgSize > 0 || stream.MaxBytes > 0 {
		l.limits[stream.Name] = stream
	} else {
		delete(l.limits, stream.Name)
	}
}

func (l *labels) limitsFor(subject string) sizeLimits {
	l.mu.RLock()
	defer l.mu.RUnlock()
	for _, stream := range l.limits {
		if slices.ContainsFunc(stream.Subjects, func(pattern string) bool { return Takes(pattern, subject) }) {
			return stream
		}
	}
	return sizeLimits{}
}

// keep remembers a message's headers. It reports false if another message has taken its body.
func (l *labels) keep(m *nats.Msg) bool {
	body, n, others := maphash.Bytes(bodySeed, m.Data), NumberOf(m), nats.Header{}
	for _, name := range ownHeaders {
		if name != numberHeader && m.Header[name] != nil {
			others[name] = slices.Clone(m.Header[name])
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if known, taken := l.numbers[body]; taken && known != n {
		return false
	}
	l.numbers[body] = n
	if len(others) > 0 {
		l.others[parcel{m.Subject, body}] = others
	}
	return true
}

// Fit returns a message as it is to be sent, which is without the lab's own headers if a limit would count them.
func (c *Conn) Fit(m *nats.Msg) *nats.Msg {
	a := c.account
	stream, limit := a.labels.limitsFor(m.Subject), c.MaxPayload()
	if stream.MaxMsgSize > 0 {
		limit = min(limit, stream.MaxMsgSize)
	}
	over := weight(m) > limit
	if weighed := stream.MaxBytes > 0 && len(a.Plan.Loads) == 0; !over && !weighed { // a probe fills a stream with equal bodies
		return m
	}
	bare := &nats.Msg{Subject: m.Subject, Reply: m.Reply, Data: m.Data, Header: maps.Clone(m.Header)}
	for _, name := range ownHeaders {
		delete(bare.Header, name)
	}
	switch {
	case len(bare.Header) == len(m.Header), weight(bare) > limit:
	case a.labels.keep(m):
		return bare
	case over:
		a.labels.mu.Lock()
		defer a.labels.mu.Unlock()
		a.labels.trouble = drivers.Skipped(fmt.Sprintf(
			"A limit of %d bytes leaves no room for the lab's own header, and two messages have the same body, so the lab cannot tell them apart. "+
				"Put {n} in the body.", limit))
	default:
		a.Evidence.Note("Messages with equal bodies carry their numbers in a header, whose 30 bytes or so count towards max_bytes. Put {n} in the body to avoid that.")
	}
	return m
}

// weight is what the limits on a message's size count: its body, and its headers as they go on the wire.
func weight(m *nats.Msg) int64 {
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

// Relabel gives a message that has arrived the headers that [Conn.Fit] took from it, and returns it.
func (a *Account) Relabel(m *nats.Msg) *nats.Msg {
	if m.Header[numberHeader] != nil || !a.NeedsBodies() {
		return m
	}
	body := maphash.Bytes(bodySeed, m.Data)
	a.labels.mu.RLock()
	defer a.labels.mu.RUnlock()
	n, known := a.labels.numbers[body]
	if !known {
		return m
	}
	if m.Header == nil {
		m.Header = nats.Header{}
	}
	if n != 0 {
		m.Header.Set(numberHeader, strconv.Itoa(n))
	}
	maps.Copy(m.Header, a.labels.others[parcel{m.Subject, body}])
	return m
}

// NeedsBodies reports whether some message can be known only by its body.
func (a *Account) NeedsBodies() bool {
	a.labels.mu.RLock()
	defer a.labels.mu.RUnlock()
	return len(a.labels.numbers) > 0
}

// Unlabelled returns why the cell cannot go on, if some message could be sent neither with its number nor without.
func (a *Account) Unlabelled() error {
	a.labels.mu.RLock()
	defer a.labels.mu.RUnlock()
	return a.labels.trouble
}
