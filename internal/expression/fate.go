package expression

import (
	"github.com/brokerlab/brokerlab/internal/account"
	"github.com/brokerlab/brokerlab/internal/facts"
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

func fatesBy[T any](of func([]int) T) func(facts.History, []subject) any {
	return func(h facts.History, subjects []subject) any {
		queues := make([]string, len(subjects))
		for i, queue := range subjects {
			queues[i] = queue.name
		}
		all := account.Of(h, queues...)
		return &fates[T]{
			of(all[account.Duplicated]), of(all[account.Done]), of(all[account.Held]), of(all[account.DeadLettered]), of(all[account.Stored]),
			of(all[account.Refused]), of(all[account.Discarded]), of(all[account.Unknown]), of(all[account.Lost]),
		}
	}
}
