package jetstream

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
)

// inventory keeps the server's list of streams until the lab asks for something that may change it.
type inventory struct {
	mu      sync.Mutex
	changes int
	listed  int // changes, when streams were listed
	streams []streamInfo
}

func (v *inventory) outdate() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.changes++
}

// outdateInterest is for a consumer that is no queue. It can change only what an interest stream keeps.
func (v *inventory) outdateInterest(stream string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if !slices.ContainsFunc(v.streams, func(st streamInfo) bool { return st.Config.Name == stream && st.keepsFinished() }) {
		v.changes++
	}
}

func (v *inventory) version() int {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.changes
}

// configured lists the streams. Their settings are those in force, and their state may be old.
func (s *session) configured(ctx context.Context) ([]streamInfo, error) {
	v := &s.inventory
	v.mu.Lock()
	streams, current := v.streams, v.listed == v.changes
	v.mu.Unlock()
	if current {
		return streams, nil
	}
	return s.listStreams(ctx)
}

func (s *session) listStreams(ctx context.Context) ([]streamInfo, error) {
	v := &s.inventory
	version := v.version()
	streams, err := list(ctx, s, "STREAM.LIST", func(p *page) []streamInfo { return p.Streams })
	if err == nil {
		v.mu.Lock()
		defer v.mu.Unlock()
		v.streams, v.listed = streams, version
	}
	return streams, err
}

func (s *session) listConsumers(ctx context.Context, stream string) ([]consumerInfo, error) {
	return list(ctx, s, "CONSUMER.LIST."+stream, func(p *page) []consumerInfo { return p.Consumers })
}

type page struct {
	Total     int
	Streams   []streamInfo
	Consumers []consumerInfo
	Missing   []string // in a cluster, those whose leader did not answer
}

func list[T any](ctx context.Context, s *session, subject string, items func(*page) []T) (all []T, err error) {
	for {
		var answer page
		if err := s.API(ctx, subject, settings{"offset": len(all)}, &answer); err != nil {
			return nil, err
		}
		if len(answer.Missing) > 0 {
			return nil, fmt.Errorf("%s: no answer for %s", subject, answer.Missing[0])
		}
		if all = append(all, items(&answer)...); len(all) >= answer.Total || len(items(&answer)) == 0 {
			return all, nil
		}
	}
}

func (info *streamInfo) keepsFinished() bool { return info.Config.Retention == "limits" }

// origins lists the streams that a stream copies from.
func (c *streamConfig) origins() []source {
	if c.Mirror != nil {
		return []source{*c.Mirror}
	}
	return c.Sources
}

// filters lists the subjects that are copied.
func (from *source) filters() (filters []string) {
	for _, transform := range from.Transforms {
		filters = append(filters, cmp.Or(transform.Src, ">"))
	}
	if filters == nil {
		return []string{cmp.Or(from.Filter, ">")}
	}
	return filters
}
