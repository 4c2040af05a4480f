package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/redis/go-redis/v9"
)

// claim takes over entries that have waited too long for an ack. Redis never redelivers by itself, so
// this is the application code that stands for ack_timeout.
func (r *reader) claim(ctx context.Context) (got bool, err error) {
	for _, key := range r.keys {
		if r.group.ackTimeout == 0 || r.options.AutoAck || r.room() <= 0 {
			break
		}
		var entries []redis.XMessage
		entries, r.cursors[key], err = r.client.XAutoClaim(ctx, &redis.XAutoClaimArgs{
			Stream: key, Group: r.group.name, Consumer: r.options.Name,
			MinIdle: r.group.ackTimeout, Start: cmp.Or(r.cursors[key], "0"), Count: int64(r.room()),
		}).Result()
		if err != nil {
			return got, classify(err)
		}
		if len(entries) > 0 {
			r.session.evidence.Call("XAUTOCLAIM", fmt.Sprintf("%s %s %d", r.group.name, r.options.Name, r.group.ackTimeout.Milliseconds()))
			r.session.evidence.Emulated("consumers take over unacked entries with XAUTOCLAIM")
			r.take(key, entries, true)
			got = true
		}
	}
	return got, nil
}

// awaitsOrphans reports whether a consumer that has gone left entries that this reader will claim.
func (r *reader) awaitsOrphans(ctx context.Context, readers []*reader) (bool, error) {
	if r.group.ackTimeout == 0 || r.options.AutoAck {
		return false, nil
	}
	for _, key := range r.keys {
		pending, err := r.client.XPending(ctx, key, r.group.name).Result()
		if err != nil {
			return false, classify(err)
		}
		for holder := range pending.Consumers {
			if !slices.ContainsFunc(readers, func(o *reader) bool { return o.options.Name == holder && o.life.Err() == nil }) {
				return true, nil
			}
		}
	}
	return false, nil
}
