package wire

import (
	"encoding/json"
	"hash/maphash"
	"maps"
	"slices"
	"strconv"
	"sync"

	"github.com/nats-io/nats.go"

	"github.com/brokerlab/brokerlab/drivers/nats/internal/wildcard"
)

// Labels stands in for the lab's own headers where the server would count them against a limit. Such a message goes
// without them, and is known again by its body.
type Labels struct {
	mu      sync.RWMutex
	limits  map[string]sizeLimits // by stream, if it has any
	numbers map[uint64]int        // by the hash of a body
	others  map[bodyKey]nats.Header
	err     error
}

// sizeLimits is what a stream's configuration says of sizes. To JetStream, 0 and below mean no limit.
type sizeLimits struct {
	Name       string
	Subjects   []string
	MaxMsgSize int64 `json:"max_msg_size"`
	MaxBytes   int64 `json:"max_bytes"`
}

// bodyKey is a body under one subject.
type bodyKey struct {
	subject string
	body    uint64
}

var bodySeed = maphash.MakeSeed()

// learn reads the server's answer to a call that has made or updated a stream.
func (l *Labels) learn(answer []byte) {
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

func (l *Labels) limitsFor(subject string) sizeLimits {
	l.mu.RLock()
	defer l.mu.RUnlock()
	for _, stream := range l.limits {
		if slices.ContainsFunc(stream.Subjects, func(pattern string) bool { return wildcard.Takes(pattern, subject) }) {
			return stream
		}
	}
	return sizeLimits{}
}

// keep remembers a message's headers. It reports false if another message has taken its body.
func (l *Labels) keep(m *nats.Msg) bool {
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
		l.others[bodyKey{m.Subject, body}] = others
	}
	return true
}

// Restore gives a message that has arrived the headers that [Conn.Fit] took from it, and returns it.
func (l *Labels) Restore(m *nats.Msg) *nats.Msg {
	if m.Header[numberHeader] != nil || !l.NeedsBodies() {
		return m
	}
	body := maphash.Bytes(bodySeed, m.Data)
	l.mu.RLock()
	defer l.mu.RUnlock()
	n, known := l.numbers[body]
	if !known {
		return m
	}
	if m.Header == nil {
		m.Header = nats.Header{}
	}
	if n != 0 {
		m.Header.Set(numberHeader, strconv.Itoa(n))
	}
	maps.Copy(m.Header, l.others[bodyKey{m.Subject, body}])
	return m
}

// NeedsBodies reports whether some message can be known only by its body.
func (l *Labels) NeedsBodies() bool {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return len(l.numbers) > 0
}

// Err returns why the cell cannot go on, if some message could be sent neither with its number nor without.
func (l *Labels) Err() error {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.err
}
