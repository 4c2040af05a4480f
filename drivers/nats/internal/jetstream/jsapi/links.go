package jsapi

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
)

const (
	// linkPatience is how long a mirror or a source may stand still. One that failed to link tries again after 10 s.
	linkPatience = 15 * time.Second
	// linkIdle is a little less than the second for which a link must be idle before it sends a heartbeat.
	linkIdle = 900 * time.Millisecond
)

// Links is the barrier for mirrors and sources, by which one stream copies another. Only the steps use it.
type Links struct {
	js        *Client
	inventory *Inventory
	progress  map[linkID]linkProgress
}

// NewLinks returns the barrier for the streams of an inventory.
func NewLinks(js *Client, inventory *Inventory) *Links {
	return &Links{js, inventory, map[linkID]linkProgress{}}
}

// linkID names the copying of one stream by another, as its mirror or one of its sources.
type linkID struct {
	from, to string
	place    int // among the sources
}

// linkProgress is what the last wait for a link came to.
type linkProgress struct {
	version int    // of the inventory
	upTo    uint64 // the last sequence of the origin
	behind  bool   // the wait was given up
}

// Await returns when each mirror and source has dealt with all that its origin holds.
func (l *Links) Await(ctx context.Context) error {
	if !mayCopy(l.js.account.Plan) {
		return nil
	}
	streams, err := l.inventory.Streams(ctx)
	// What one link brings, the next in a chain has yet to take.
	for waited := true; waited && err == nil; {
		waited = false
		for _, to := range streams {
			for i, from := range to.Config.Origins() {
				moved, err := l.awaitLink(ctx, linkID{from.Name, to.Config.Name, i}, from)
				if err != nil && !Missing(err) {
					return err
				}
				waited = waited || moved
			}
		}
	}
	return err
}

func mayCopy(plan drivers.Plan) bool {
	return plan.Live || slices.ContainsFunc(plan.Queues, func(q drivers.Queue) bool {
		stream := q.Native.Section("stream")
		return stream["mirror"] != nil || stream["sources"] != nil
	})
}

// awaitLink reports whether the origin had moved on since the last wait.
func (l *Links) awaitLink(ctx context.Context, id linkID, from Source) (moved bool, err error) {
	origin, err := l.js.StreamInfo(ctx, id.from)
	now, before := linkProgress{version: l.inventory.Version(), upTo: origin.State.LastSeq}, l.progress[id]
	if err != nil || now.upTo == 0 || now.upTo == before.upTo && now.version == before.version {
		return false, err
	}
	newest, err := l.js.newestMessage(ctx, id.from, from.Filters())
	if err != nil {
		return false, err
	}
	patience := linkPatience
	if l.js.account.Plan.Faults || before.behind {
		patience = wire.FaultPatience
	}
	var still time.Time // since when the copy has not grown
	var lastSeq uint64
	err = wire.Poll(ctx, func() (bool, error) {
		asked := time.Now()
		copied, err := l.js.StreamInfo(ctx, id.to)
		if err != nil {
			return false, err
		}
		if still.IsZero() || copied.State.LastSeq != lastSeq {
			still, lastSeq = time.Now(), copied.State.LastSeq
		}
		if has, err := l.hasNewest(ctx, &origin, &copied, from, newest); has || err != nil {
			now.behind = false
			return has, err
		}
		// The copy may have dropped that message, or passed it on. A heartbeat then shows the link to be idle.
		now.behind = !copied.linksIdle(id.from, asked.Sub(still)-linkIdle)
		return !now.behind || time.Since(still) > patience, nil
	})
	if err != nil {
		return false, err
	}
	l.progress[id] = now
	return now.upTo != before.upTo, nil
}

// hasNewest reports whether a copy is seen to have come as far as its origin.
func (l *Links) hasNewest(ctx context.Context, origin, copied *StreamInfo, from Source, newest *Message) (bool, error) {
	mirror := copied.Config.Mirror != nil // which keeps its origin's sequences
	switch {
	case mirror && copied.State.LastSeq >= origin.State.LastSeq:
		return true, nil
	case !origin.KeepsFinished(): // it lets go of a message before the copy has it
		return false, nil
	case newest == nil:
		return true, nil
	case mirror:
		return copied.State.LastSeq >= newest.Seq, nil
	}
	subject := Address{Subject: newest.Subject}.Through(Compile(from.Transforms...)).Through(CompileOptional(copied.Config.Transform))
	m, err := l.js.LastMessage(ctx, copied.Config.Name, subject.Subject)
	if m == nil || err != nil {
		return false, err
	}
	name, rest, _ := strings.Cut(m.Header.Get("Nats-Stream-Source"), " ")
	word, _, _ := strings.Cut(rest, " ")
	seq, _ := strconv.ParseUint(word, 10, 64)
	return name == from.Name && seq >= newest.Seq, nil
}

// CheckCaughtUp returns a [drivers.Skipped] if Await gave up on a link that leads to the stream, directly or through
// others. More messages may then be on their way to it.
func (l *Links) CheckCaughtUp(stream string) error {
	streams := []string{stream}
	for i := 0; i < len(streams); i++ {
		for id, link := range l.progress {
			switch {
			case id.to != streams[i]:
			case link.behind:
				return drivers.Skipped(fmt.Sprintf("the stream %s had not caught up with %s", id.to, id.from))
			case !slices.Contains(streams, id.from):
				streams = append(streams, id.from)
			}
		}
	}
	return nil
}
