package facts

import (
	"iter"
	"maps"
	"slices"
)

const pageBits = 9

// table keeps a T for each message number. Numbers come in runs, with gaps where a publisher was
// stopped, so pages are nearly as quick as a slice and never as large as the highest number.
type table[T any] struct {
	pages  map[int32]*[1 << pageBits]T
	last   *[1 << pageBits]T
	lastID int32
}

func (t *table[T]) at(n int32) *T {
	if id := n >> pageBits; t.last == nil || id != t.lastID {
		if t.pages == nil {
			t.pages = map[int32]*[1 << pageBits]T{}
		}
		if t.pages[id] == nil {
			t.pages[id] = new([1 << pageBits]T)
		}
		t.last, t.lastID = t.pages[id], id
	}
	return &t.last[n&(1<<pageBits-1)]
}

// all yields the entries in order, and unused ones among them.
func (t *table[T]) all() iter.Seq2[int32, *T] {
	return func(yield func(int32, *T) bool) {
		for _, id := range slices.Sorted(maps.Keys(t.pages)) {
			page := t.pages[id]
			for i := range page {
				if !yield(id<<pageBits+int32(i), &page[i]) {
					return
				}
			}
		}
	}
}

// tables keeps a table for each consumer or queue.
type tables[T any] map[Name]*table[T]

func (t tables[T]) at(name Name, n int32) *T {
	one := t[name]
	if one == nil {
		one = &table[T]{}
		t[name] = one
	}
	return one.at(n)
}

// messages yields the numbers that an event stands for.
func (e *Event) messages() iter.Seq[int32] {
	return func(yield func(int32) bool) {
		for i := range max(e.Count, 1) {
			if !yield(e.N + i) {
				return
			}
		}
	}
}

// publishes finds each message's Published event; nil is a message that the lab did not publish.
func publishes(h History) *table[*Event] {
	var found table[*Event]
	for event := range h.All() {
		if event.Kind == Published {
			for n := range event.messages() {
				*found.at(n) = event
			}
		}
	}
	return &found
}
