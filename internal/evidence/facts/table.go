package facts

import (
	"iter"
	"maps"
	"slices"
)

const pageBits = 9

// Table keeps a T for each message number. Numbers come in runs, with gaps where a publisher was
// stopped, so pages are nearly as quick as a slice and never as large as the highest number.
type Table[T any] struct {
	pages  map[int32]*[1 << pageBits]T
	last   *[1 << pageBits]T
	lastID int32
}

// At returns the entry of message n.
func (t *Table[T]) At(n int32) *T {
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

// All yields the entries in order, and unused ones among them.
func (t *Table[T]) All() iter.Seq2[int32, *T] {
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

// Tables keeps a table for each consumer or queue.
type Tables[T any] map[Name]*Table[T]

// At returns the entry of message n under a name.
func (t Tables[T]) At(name Name, n int32) *T {
	one := t[name]
	if one == nil {
		one = &Table[T]{}
		t[name] = one
	}
	return one.At(n)
}

// Messages yields the numbers that an event stands for.
func (e *Event) Messages() iter.Seq[int32] {
	return func(yield func(int32) bool) {
		for i := range max(e.Count, 1) {
			if !yield(e.N + i) {
				return
			}
		}
	}
}

// Publishes finds each message's Published event; nil is a message that the lab did not publish.
func Publishes(h History) *Table[*Event] {
	var found Table[*Event]
	for event := range h.All() {
		if event.Kind == Published {
			for n := range event.Messages() {
				*found.At(n) = event
			}
		}
	}
	return &found
}
