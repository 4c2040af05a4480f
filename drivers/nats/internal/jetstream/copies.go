package jetstream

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

// linkID names the copying of one stream by another, as its mirror or one of its sources.
type linkID struct {
	from, to string
	place    int // among the sources
}

// progress is what the last wait for a link came to.
type progress struct {
	version int    // of the inventory
	upTo    uint64 // the last sequence of the origin
	behind  bool   // the wait was given up
}

// awaitCopies returns when each mirror and source has dealt with all that its origin holds.
func (s *session) awaitCopies(ctx context.Context) error {
	if !mayCopy(s.Plan) {
		return nil
	}
	streams, err := s.configured(ctx)
	// What one link brings, the next in a chain has yet to take.
	for waited := true; waited && err == nil; {
		waited = false
		for _, to := range streams {
			for i, from := range to.Config.origins() {
				moved, err := s.awaitLink(ctx, linkID{from.Name, to.Config.Name, i}, from)
				if err != nil && !missing(err) {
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
func (s *session) awaitLink(ctx context.Context, id linkID, from source) (moved bool, err error) {
	origin, err := s.streamInfo(ctx, id.from)
	now, before := progress{version: s.inventory.version(), upTo: origin.State.LastSeq}, s.copying[id]
	if err != nil || now.upTo == 0 || now.upTo == before.upTo && now.version == before.version {
		return false, err
	}
	newest, err := s.newest(ctx, id.from, from.filters())
	if err != nil {
		return false, err
	}
	patience := linkPatience
	if s.Plan.Faults || before.behind {
		patience = wire.FaultPatience
	}
	var still time.Time // since when the copy has not grown
	var lastSeq uint64
	err = wire.Poll(ctx, func() (bool, error) {
		asked := time.Now()
		copied, err := s.streamInfo(ctx, id.to)
		if err != nil {
			return false, err
		}
		if still.IsZero() || copied.State.LastSeq != lastSeq {
			still, lastSeq = time.Now(), copied.State.LastSeq
		}
		if has, err := s.hasNewest(ctx, &origin, &copied, from, newest); has || err != nil {
			now.behind = false
			return has, err
		}
		// The copy may have dropped that message, or passed it on. A heartbeat then shows the link to be idle.
		now.behind = !copied.heardAfter(id.from, asked.Sub(still)-linkIdle)
		return !now.behind || time.Since(still) > patience, nil
	})
	if err != nil {
		return false, err
	}
	s.copying[id] = now
	return now.upTo != before.upTo, nil
}

// newest returns the last message that matches any of the filters, or nil.
func (s *session) newest(ctx context.Context, stream string, filters []string) (newest *stored, err error) {
	for _, filter := range filters {
		m, err := s.last(ctx, stream, filter)
		if err != nil {
			return nil, err
		}
		if m != nil && (newest == nil || m.seq > newest.seq) {
			newest = m
		}
	}
	return newest, nil
}

// hasNewest reports whether a copy is seen to have come as far as its origin.
func (s *session) hasNewest(ctx context.Context, origin, copied *streamInfo, from source, newest *stored) (bool, error) {
	mirror := copied.Config.Mirror != nil // which keeps its origin's sequences
	switch {
	case mirror && copied.State.LastSeq >= origin.State.LastSeq:
		return true, nil
	case !origin.keepsFinished(): // it lets go of a message before the copy has it
		return false, nil
	case newest == nil:
		return true, nil
	case mirror:
		return copied.State.LastSeq >= newest.seq, nil
	}
	subject := address{subject: newest.Subject}.through(compile(from.Transforms...)).through(compileOptional(copied.Config.Transform))
	m, err := s.last(ctx, copied.Config.Name, subject.subject)
	if m == nil || err != nil {
		return false, err
	}
	name, rest, _ := strings.Cut(m.Header.Get("Nats-Stream-Source"), " ")
	word, _, _ := strings.Cut(rest, " ")
	seq, _ := strconv.ParseUint(word, 10, 64)
	return name == from.Name && seq >= newest.seq, nil
}

// heardAfter reports whether each link from an origin has nothing pending, and was heard from within a time.
func (info *streamInfo) heardAfter(origin string, within time.Duration) bool {
	links := info.Sources
	if info.Mirror != nil {
		links = []linkInfo{*info.Mirror}
	}
	return within > 0 && !slices.ContainsFunc(links, func(l linkInfo) bool {
		return l.Name == origin && (l.Lag > 0 || l.Active < 0 || l.Active > within)
	})
}

// Withheld finds nothing, as a stream shows all that it keeps. But one that lags may have more to come.
func (s *session) Withheld(_ context.Context, queue string) (int64, error) {
	streams := []string{s.streamOf(queue)}
	for i := 0; i < len(streams); i++ {
		for id, link := range s.copying {
			switch {
			case id.to != streams[i]:
			case link.behind:
				return 0, drivers.Skipped(fmt.Sprintf("the stream %s had not caught up with %s", id.to, id.from))
			case !slices.Contains(streams, id.from):
				streams = append(streams, id.from)
			}
		}
	}
	return 0, nil
}
