package definitions

import "github.com/brokerlab/brokerlab/drivers/topology"

var choices = map[topology.Flaw]string{
	topology.FlawRefused:       `Correct what the broker names, or take the object out of the file.`,
	topology.FlawNoExchange:    `Declare that exchange with a queue bound to it, or dead-letter to one that exists.`,
	topology.FlawNoRoute:       `Bind a queue for these keys, or give the dead letters a key that is bound.`,
	topology.FlawCycle:         `Let messages wait without a TTL in the queue that workers read, or send what expires there out of the loop.`,
	topology.FlawPoisonCycle:   `Have workers reject without requeue, so that the limit is never reached, or send dead letters out of the loop and give up the retries.`,
	topology.FlawQueueExpires:  `Keep the queue for good, or accept that it goes with its messages when its workers are away that long.`,
	topology.FlawNoDeadLetters: `Give it a dead-letter queue that somebody looks at, or accept the loss.`,
	topology.FlawSpent:         `Give it a dead-letter queue that somebody looks at, or accept the loss.`,
	topology.FlawParkedGets:    `Make it a queue without a delivery limit, or never put back a dead letter that you have looked at.`,
	topology.FlawRetention:     `Keep readers from falling that far behind, or pay for the disk that a longer log takes.`,
	topology.FlawPoison:        `Have workers give up on a message themselves, or set a delivery limit with a dead-letter queue outside any retry loop.`,
	topology.FlawNackLoops:     `Have workers give a message back by basic.reject, or count the deliveries themselves.`,
	topology.FlawRetryLoop:     `Have workers count the x-death header and park a message after a few rounds, or let it retry for ever.`,
	topology.FlawSelfLoop:      `Send its dead letters to a queue that waits, or to one that keeps them.`,
	topology.FlawCopied:        `Dead-letter to the one queue that should get them, or make the others' workers tolerate a repeat.`,
	topology.FlawKeysIgnored:   `Make the exchange again with a type that reads keys, or give each queue a dead-letter exchange of its own.`,
	topology.FlawGivenUp:       `Bind a queue for these keys, which then gets what has been kept, or purge this one.`,
	topology.FlawTurnsAway:     `Empty it before it is full, or lift its limit.`,
	topology.FlawPolicyOutdone: `One policy at most applies to a queue: move its keys into the one that wins and accept what they do, or remove it.`,
	topology.FlawPolicySkipped: `Give each type of queue a policy with only the keys that the type has, and accept what they then do; or remove it.`,
	topology.FlawUnroutable:    `Give it an alternate exchange, publish with the mandatory flag, or accept the loss.`,
	topology.FlawUnreachable:   `If publishers use the default exchange, or a shovel feeds it, nothing is wrong. Otherwise bind it or remove it.`,
	topology.FlawVolatile:      `Make it a durable queue that is not auto-delete, or accept that a restart empties it.`,
}

// Fix says what there is to choose between, for a flaw that no edit has mended.
func Fix(flaw topology.Flaw) string { return choices[flaw] }
