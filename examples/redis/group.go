package main

import (
	"context"
	"fmt"
	"hash/crc32"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
)

// group is a consumer group on one or more streams: a queue, or the cursor of one consumer.
type group struct {
	name       string
	topics     []string
	keys       []string // a stream for each topic, or for each shard
	sharded    bool
	ackTimeout time.Duration
}

// key keeps cells apart, as they share a server.
func (s *session) key(name string) string { return s.cell.Name + ":" + name }

func (s *session) newGroup(name string, topics []string, shards int) *group {
	g := &group{name: name, topics: topics, sharded: shards > 0}
	for shard := range shards {
		g.keys = append(g.keys, s.key(name+":"+strconv.Itoa(shard)))
	}
	for _, topic := range topics {
		if !g.sharded {
			g.keys = append(g.keys, s.key(topic))
		}
	}
	return g
}

// keyFor returns the stream in which the group looks for a topic, if it takes the topic at all.
func (g *group) keyFor(topic string) (key string, takes bool) {
	i := slices.Index(g.topics, topic)
	if g.sharded {
		word := strings.LastIndex(topic, ".") + 1
		if i >= 0 || slices.Contains(g.topics, topic[:word]+"*") {
			i = int(crc32.ChecksumIEEE([]byte(topic[word:])) % uint32(len(g.keys)))
		}
	}
	if i < 0 {
		return "", false
	}
	return g.keys[i], true
}

// create starts the group on a stream, behind the entry with that id.
func (s *session) create(ctx context.Context, key, name, after string) error {
	s.evidence.Call("XGROUP CREATE", fmt.Sprintf("%s %s %s MKSTREAM", strings.TrimPrefix(key, s.key("")), name, after))
	return classify(s.client.XGroupCreateMkStream(ctx, key, name, after).Err())
}

// before returns the id just before the entry at which a cursor begins.
func (s *session) before(ctx context.Context, key string, from drivers.Start) (string, error) {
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
	entries, err := s.client.XRange(ctx, key, "-", "+").Result()
	after := "0"
	for i, entry := range entries {
		if from.Kind == drivers.FromLast && i == len(entries)-1 || from.Kind == drivers.FromMessage && int64(deliveryOf(entry).N) >= from.Value {
			break
		}
		after = entry.ID
	}
	return after, classify(err)
}

// endOf returns the last id that a millisecond can have.
func endOf(ms int64) string {
	if ms < 0 {
		return "0"
	}
	return fmt.Sprintf("%d-%d", ms, uint64(math.MaxUint64))
}
