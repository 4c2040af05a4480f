package run

import (
	"testing"

	"github.com/brokerlab/brokerlab/drivers"
)

func TestAConsumerGoesOnWhereItWasOnEachShard(t *testing.T) {
	after := func(first *drivers.Start, deliveries ...drivers.Delivery) *drivers.Start {
		c := cursor{first: first, next: map[int]int64{}}
		for _, d := range deliveries {
			c.pass(&d)
		}
		return c.start()
	}
	first := &drivers.Start{Kind: drivers.FromFirst}
	start := after(first, drivers.Delivery{Shard: 0, Offset: 3}, drivers.Delivery{Shard: 2, Offset: 0}, drivers.Delivery{Shard: 0, Offset: 9})
	for shard, want := range []drivers.Start{{Kind: drivers.FromOffset, Value: 10}, *first, {Kind: drivers.FromOffset, Value: 1}} {
		if got := start.On(shard); got.Kind != want.Kind || got.Value != want.Value {
			t.Errorf("on shard %d it begins at %s %d, want %s %d", shard, got.Kind, got.Value, want.Kind, want.Value)
		}
	}
	if got := after(first, drivers.Delivery{Shard: drivers.None, Offset: 4}); got.Kind != drivers.FromOffset || got.Value != 5 {
		t.Errorf("with no shards it begins at %+v", got)
	}
	if got := after(first, drivers.Delivery{Shard: drivers.None, Offset: drivers.None}); got != first {
		t.Errorf("with no offsets it begins at %+v", got)
	}
	if got := after(nil, drivers.Delivery{Offset: 4}); got != nil {
		t.Errorf("a member of the queue got a position of its own: %+v", got)
	}
}
