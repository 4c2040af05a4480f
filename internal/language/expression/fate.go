package expression

import (
	"fmt"
	"math"
	"slices"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/evidence/account"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

// fates has a T for each fate: a count, or the numbers of the messages.
type fates[T any] struct {
	Duplicated   T `expr:"duplicated"`
	Done         T `expr:"done"`
	Held         T `expr:"held"`
	DeadLettered T `expr:"dead_lettered"`
	Stored       T `expr:"stored"`
	Refused      T `expr:"refused"`
	Discarded    T `expr:"discarded"`
	Unknown      T `expr:"unknown"`
	Lost         T `expr:"lost"`
}

// reading is the part of a function that asks the history, and may find that it cannot tell.
type reading func(e *evaluation, subjects []subject) (any, error)

func fatesBy[T any](of func([]int) T) reading {
	return func(e *evaluation, subjects []subject) (any, error) {
		queues, err := e.queuesOf(subjects)
		if err != nil {
			return nil, err
		}
		all, err := account.Of(e.History, queues...)
		return &fates[T]{
			of(all[account.Duplicated]), of(all[account.Done]), of(all[account.Held]), of(all[account.DeadLettered]), of(all[account.Stored]),
			of(all[account.Refused]), of(all[account.Discarded]), of(all[account.Unknown]), of(all[account.Lost]),
		}, err
	}
}

// queuesOf names the queues among subjects. A name that the file cannot vouch for must be one that the
// broker had, or a slip of the pen would read as "nothing is lost".
func (e *evaluation) queuesOf(subjects []subject) (names []string, err error) {
	for _, s := range subjects {
		if s.is != aQueue {
			continue
		}
		if names = append(names, s.name); !slices.Contains(e.scope.Queues, s.name) {
			if known := account.Queues(e.History); !slices.Contains(known, s.name) {
				return nil, fmt.Errorf("the broker never had a queue %q%s", s.name, choices(s.name, known))
			}
		}
	}
	return names, nil
}

func journey(e *evaluation, args []any) (any, error) {
	n, ok := facts.Normalize(args[0]).(int)
	if !ok || n < 0 || n > math.MaxInt32 {
		return nil, e.needed("the number of a message", args[0])
	}
	journeys, err := e.remember("journey", func() (any, error) { return account.Journeys(e.History), nil })
	if err != nil {
		return nil, err
	}
	entries := journeys.(func(int32) []account.Entry)(int32(n))
	list := make([]any, len(entries))
	for i := range entries {
		list[i] = &entries[i]
	}
	return list, e.spend(len(list))
}

func damaged(e *evaluation, subjects []subject) (any, error) {
	var queues []string
	var err error
	if e.scope.Place == AtEnd {
		if queues, err = e.queuesOf(subjects); err != nil {
			return nil, err
		}
	}
	list := []int{}
	check := func(event *facts.Event) {
		switch event.Body {
		case facts.Damaged:
			list = append(list, int(event.N))
		case facts.Unchecked:
			err = drivers.Skipped("The history lacks the bodies of these messages.")
		}
	}
	for event := range eventsOf(e.History, subjects) {
		check(event)
	}
	for event := range e.History.All() {
		if event.Kind == facts.Found && slices.Contains(queues, e.History.Text(event.Queue)) {
			check(event)
		}
	}
	slices.Sort(list)
	return slices.Compact(list), err
}
