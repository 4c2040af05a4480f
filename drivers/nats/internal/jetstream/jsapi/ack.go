package jsapi

import (
	"bytes"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
)

// ConfirmTimeout is the client's own default for a confirmed ack.
const ConfirmTimeout = 5 * time.Second

// AckSubject is what the reply subject of a delivery says.
type AckSubject struct {
	Attempt, Seq uint64
	delivery     uint64 // counts the consumer's deliveries
	drained      bool   // the consumer had nothing more to deliver
}

// ReadAckSubject reads $JS.ACK, in its longer form a domain and an account, then the stream, the consumer,
// the count of deliveries, the stream's sequence, the consumer's, a time, and how many are pending.
func ReadAckSubject(subject string) AckSubject {
	skip := 4
	if strings.Count(subject, ".") > 8 {
		skip = 6
	}
	for range skip {
		_, subject, _ = strings.Cut(subject, ".")
	}
	var words [5]string
	for i := range words {
		words[i], subject, _ = strings.Cut(subject, ".")
	}
	number := func(word string) uint64 {
		n, _ := strconv.ParseUint(word, 10, 64)
		return n
	}
	return AckSubject{Attempt: number(words[0]), Seq: number(words[1]), delivery: number(words[2]), drained: words[4] == "0"}
}

// ReadPublishAck sets an outcome from a stream's answer to a publish.
func ReadPublishAck(m *nats.Msg, outcome *drivers.Outcome) {
	refusal := wire.Status(m)
	if refusal == nil {
		refusal = wire.APIError(m.Data)
	}
	if refusal != nil {
		outcome.Result, outcome.Refusal = drivers.Refused, refusal
		return
	}
	outcome.Result = drivers.Confirmed
	if bytes.Contains(m.Data, []byte(`"duplicate":`)) { // the field is left out when false
		outcome.Routed, outcome.Duplicate = nil, true
	}
}
