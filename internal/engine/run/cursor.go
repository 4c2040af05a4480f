package run

import "github.com/brokerlab/brokerlab/drivers"

// cursor is how far a consumer with a position of its own has come.
type cursor struct {
	first *drivers.Start // nil for a consumer whose queue keeps its position
	next  map[int]int64  // by shard, the offset after its last delivery
}

func (c cursor) pass(d *drivers.Delivery) {
	if c.first != nil && d.Offset != drivers.None {
		c.next[d.Shard] = d.Offset + 1
	}
}

// start is where the consumer's next connection begins.
func (c cursor) start() *drivers.Start {
	start := c.first
	for shard, offset := range c.next {
		start = &drivers.Start{Kind: drivers.FromOffset, Value: offset, Shard: shard, Others: start}
	}
	return start
}
