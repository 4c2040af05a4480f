package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

const maxBars = 24

// Bar counts the deliveries to one consumer, or from one shard.
type Bar struct {
	Name  string `json:"name"`
	Queue string `json:"queue,omitempty"`
	Count int    `json:"count"`
	Pools int    `json:"pools,omitempty"` // how many it adds up, when it stands for those that got no bar
}

// tally counts a history's deliveries.
type tally struct {
	history   facts.History
	consumers []Bar // as they joined
	places    map[facts.Name]int
	shards    map[queueShard]int
	awaited   facts.Table[bool] // sent, and neither refused nor delivered yet
}

type queueShard struct {
	queue facts.Name
	shard int32
}

func newTally(history facts.History) *tally {
	return &tally{history: history, places: map[facts.Name]int{}, shards: map[queueShard]int{}}
}

func (t *tally) add(event *facts.Event) {
	if event.Kind == facts.Published || event.Kind == facts.Delivered || event.Kind == facts.Answered && event.Result == drivers.Refused {
		for i := range max(event.Count, 1) {
			*t.awaited.At(event.N + i) = event.Kind == facts.Published
		}
	}
	if event.Kind != facts.Joined && event.Kind != facts.Delivered {
		return
	}
	place, known := t.places[event.Actor]
	if !known {
		place = len(t.consumers)
		t.places[event.Actor] = place
		queue := when(event.Queue != event.Actor, t.name(event.Queue))
		t.consumers = append(t.consumers, Bar{Name: t.name(event.Actor), Queue: queue})
	}
	if event.Kind == facts.Delivered {
		t.consumers[place].Count++
		if event.Shard != drivers.None {
			t.shards[queueShard{event.Queue, int32(event.Shard)}]++
		}
	}
}

func (t *tally) undelivered() (count int) {
	for _, awaited := range t.awaited.All() {
		if *awaited {
			count++
		}
	}
	return count
}

func (t *tally) name(name facts.Name) string { return clip(t.history.Text(name), maxNameText) }

func (t *tally) bars() (consumers, shards []Bar) {
	for _, key := range slices.SortedFunc(maps.Keys(t.shards), func(a, b queueShard) int {
		return cmp.Or(cmp.Compare(a.queue, b.queue), cmp.Compare(a.shard, b.shard))
	}) {
		shards = append(shards, Bar{Name: fmt.Sprint("shard ", key.shard), Queue: t.name(key.queue), Count: t.shards[key]})
	}
	return pool(t.consumers), pool(shards)
}

func pool(bars []Bar) []Bar {
	if len(bars) <= maxBars {
		return bars
	}
	rest := Bar{Name: "others"}
	for _, bar := range bars[maxBars-1:] {
		rest.Count += bar.Count
		rest.Pools++
	}
	return append(slices.Clone(bars[:maxBars-1]), rest)
}
