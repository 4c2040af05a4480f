package main

import (
	"cmp"
	"fmt"

	"github.com/redis/go-redis/v9"
)

// claim takes over entries that have waited too long for an ack. Redis never redelivers by itself, so this is the
// application code that stands for ack_timeout. It also says whether more are to come, as no live reader has them.
func (r *reader) claim(count int64) (owed bool, err error) {
	ctx, g := r.Life(), r.group
	for _, key := range r.keys {
		// Orphans are counted first: one that is claimed meanwhile is then already with a reader.
		pending, err := r.client.XPending(ctx, key, g.Name).Result()
		if err != nil {
			return false, err
		}
		for _, other := range r.session.liveReaders() {
			pending.Count -= min(pending.Consumers[other.options.Name], other.unacked.Load())
		}
		owed = owed || pending.Count > 0
		var entries []redis.XMessage
		entries, r.cursors[key], err = r.client.XAutoClaim(ctx, &redis.XAutoClaimArgs{
			Stream: key, Group: g.Name, Consumer: r.options.Name, MinIdle: g.AckTimeout, Start: cmp.Or(r.cursors[key], "0"), Count: count,
		}).Result()
		if err != nil {
			return false, err
		}
		if len(entries) > 0 {
			r.session.evidence.Call("XAUTOCLAIM", fmt.Sprintf("%s %s %d", g.Name, r.options.Name, g.AckTimeout.Milliseconds()))
			r.session.evidence.Emulated("consumers take over unacked entries with XAUTOCLAIM")
			r.take(key, entries, true)
		}
	}
	return owed, nil
}
