package main

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/brokerlab/brokerlab/drivers"
)

// group is a consumer group: a queue, or the place of a consumer that shares none.
type group struct {
	drivers.Queue
	keys []string // a stream for each topic, or for each shard
}

// key keeps cells apart, as they share a server.
func (s *session) key(name string) string { return s.cell.Name + ":" + name }

func (s *session) newGroup(q drivers.Queue) group {
	g := group{Queue: q}
	for shard := range q.Shards {
		g.keys = append(g.keys, s.key(fmt.Sprint(q.Name, ":", shard)))
	}
	for _, topic := range q.Topics {
		if q.Shards == 0 {
			g.keys = append(g.keys, s.key(topic))
		}
	}
	return g
}

// group has no keys if the session has made none of that name.
func (s *session) group(name string) group {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.groups[name]
}

func (s *session) create(ctx context.Context, g group, from drivers.Start) error {
	err := s.onEach(ctx, g.keys, func(client *redis.Client, key string) error {
		after, err := s.before(ctx, client, key, from)
		if err != nil {
			return err
		}
		s.evidence.Call("XGROUP CREATE", fmt.Sprintf("%s %s %s MKSTREAM", strings.TrimPrefix(key, s.key("")), g.Name, after))
		return client.XGroupCreateMkStream(ctx, key, g.Name, after).Err()
	})
	if err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.groups[g.Name] = g
		s.routes.Set(g.Name, g.Topics)
	}
	return err
}

// before returns the id just before the entry at which a group begins.
func (s *session) before(ctx context.Context, client *redis.Client, key string, from drivers.Start) (string, error) {
	endOf := func(ms int64) string { return fmt.Sprintf("%d-%d", max(ms, 0), uint64(math.MaxUint64)) }
	switch from.Kind {
	case drivers.FromFirst:
		return "0", nil
	case drivers.FromNext:
		return "$", nil
	case drivers.FromTime:
		return endOf(from.Time.UnixMilli() - 1), nil
	case drivers.FromOffset:
		s.evidence.Note("A stream's own numbering is by time: an offset is milliseconds since 1970.")
		return endOf(from.Value - 1), nil
	}
	entries, err := client.XRange(ctx, key, "-", "+").Result()
	after := "0"
	for i, entry := range entries {
		if from.Kind == drivers.FromLast && i == len(entries)-1 || from.Kind == drivers.FromMessage && int64(deliveryOf(entry).N) >= from.Value {
			break
		}
		after = entry.ID
	}
	return after, err
}

// placeOf returns the last id that a group has delivered, or nothing if a fault has taken the group or its stream.
func placeOf(ctx context.Context, client *redis.Client, key, name string) (string, error) {
	groups, err := client.XInfoGroups(ctx, key).Result()
	if i := slices.IndexFunc(groups, func(info redis.XInfoGroup) bool { return info.Name == name }); i >= 0 {
		return groups[i].LastDeliveredID, nil
	}
	if redis.HasErrorPrefix(err, "no such key") {
		return "", nil
	}
	return "", err
}
