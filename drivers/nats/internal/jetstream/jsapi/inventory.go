package jsapi

import (
	"context"
	"slices"
	"sync"
)

// Inventory keeps the server's list of streams until the lab asks for something that may change it. It is safe for
// concurrent use.
type Inventory struct {
	js *Client

	mu      sync.Mutex
	changes int
	listed  int // changes, when streams were listed
	streams []StreamInfo
	added   []addition
}

// addition is a change that only made a new stream.
type addition struct {
	version int
	stream  string
}

// NewInventory returns the inventory of an account that has no streams yet.
func NewInventory(js *Client) *Inventory { return &Inventory{js: js} }

// Invalidate is called for each request that may change a stream or a consumer.
func (v *Inventory) Invalidate() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.changes++
}

// InvalidateInterest is Invalidate for a new consumer that is no queue, which can change only what an interest stream keeps.
func (v *Inventory) InvalidateInterest(stream string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if !slices.ContainsFunc(v.streams, func(st StreamInfo) bool { return st.Config.Name == stream && st.KeepsFinished() }) {
		v.changes++
	}
}

// Version counts the changes so far.
func (v *Inventory) Version() int {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.changes
}

// NoteAdded says that the latest change made a new stream, and touched no other.
func (v *Inventory) NoteAdded(stream string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.added = append(v.added, addition{v.changes, stream})
}

// AddedSince lists the streams that were added after a version, and reports whether those were the only changes.
func (v *Inventory) AddedSince(version int) (streams []string, only bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, added := range v.added {
		if added.version > version {
			streams = append(streams, added.stream)
		}
	}
	return streams, len(streams) == v.changes-version
}

// Streams lists the streams. Their settings are those in force, and their state may be old.
func (v *Inventory) Streams(ctx context.Context) ([]StreamInfo, error) {
	v.mu.Lock()
	streams, current := v.streams, v.listed == v.changes
	v.mu.Unlock()
	if current {
		return streams, nil
	}
	return v.Refresh(ctx)
}

// Refresh asks the server for the streams.
func (v *Inventory) Refresh(ctx context.Context) ([]StreamInfo, error) {
	version := v.Version()
	streams, err := list(ctx, v.js, "STREAM.LIST", func(p *page) []StreamInfo { return p.Streams })
	if err == nil {
		v.mu.Lock()
		defer v.mu.Unlock()
		v.streams, v.listed = streams, version
	}
	return streams, err
}
