package expression

import (
	"github.com/brokerlab/brokerlab/internal/evidence/account"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

func init() {
	functions["diverged"] = counter(facts.DivergedCounter, `diverged("QUEUE")`, new(func(string) int))
	functions["phantoms"] = function{
		usage: `phantoms("QUEUE", ...)`, signature: numbersOf, names: []noun{aQueue | madeByAPI}, lastRead: true, try: phantoms,
	}
}

// phantoms lists the messages that the queues delivered or keep, although they were refused or never sent.
func phantoms(e *evaluation, subjects []subject) (any, error) {
	queues, err := e.queuesOf(subjects)
	if err != nil {
		return nil, err
	}
	return account.Phantoms(e.History, queues...), nil
}
