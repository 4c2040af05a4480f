package share

import (
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kafka/internal/wire"
)

// deadLetterHeader begins the name of each header that the broker gives a dead letter.
const deadLetterHeader = "__dlq.errors."

// Delivery reads a record. A dead letter has none of its original's headers, and so lacks the lab's number too. It does say
// where the original is, and the member that had that one knows the number.
func (gs *groups) Delivery(record *kgo.Record) drivers.Delivery {
	d := gs.cell.Delivery(record)
	header := func(name string) string {
		text, _ := d.Headers[deadLetterHeader+name].(string)
		return text
	}
	gs.mu.Lock()
	g := gs.byID[header("group")]
	gs.mu.Unlock()
	index, indexErr := strconv.ParseInt(header("partition"), 10, 32)
	offset, offsetErr := strconv.ParseInt(header("offset"), 10, 64)
	if g == nil || indexErr != nil || offsetErr != nil {
		return d
	}
	g.mu.Lock()
	if last := g.given[position{wire.Partition{Topic: header("topic"), Index: int32(index)}, offset}]; last != nil && d.N == 0 {
		d.N = last.n
	}
	g.mu.Unlock()
	d.Reason = header("message")
	death := drivers.Death{Queue: g.queue, Cause: drivers.CauseDeliveryLimit, Count: 1}
	if strings.Contains(d.Reason, "rejected") {
		death.Cause = drivers.CauseRejected
	}
	d.Deaths = []drivers.Death{death}
	// The cell's prefix differs from run to run, and would make these headers no facts.
	for _, name := range []string{"group", "topic"} {
		d.Headers[deadLetterHeader+name] = gs.cell.Topics.Bare(header(name))
	}
	return d
}
