package drivers

import "slices"

// Change is a step that acts on a live queue.
type Change struct {
	Word  Word  // "update", "purge" or "delete"
	Queue Queue // for an update, all of it as it should be afterwards; else its Name alone
}

// Removal says that a [Change] took all waiting messages out of its queue.
type Removal struct {
	Count int64 // the most messages that the change can have removed, as the broker reports it, or None
	Held  bool  // the change also removed messages that consumers held; Count need not include them
}

// Updates lists a plan's queues as each of its update steps leaves them.
func (p Plan) Updates() (queues []Queue) {
	for _, change := range p.Changes {
		if change.Word == "update" {
			queues = append(queues, change.Queue)
		}
	}
	return queues
}

// QueueStates lists a plan's queues as they are declared, and then as they are updated.
func (p Plan) QueueStates() []Queue { return slices.Concat(p.Queues, p.Updates()) }

// User is a user step: a login that may do what it lists, and nothing else.
type User struct {
	Name    string
	Publish []string // topics
	Consume []string // queues or topics
}
