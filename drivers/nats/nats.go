// Package nats brings NATS to brokerlab, as the targets nats-core and nats-jetstream.
package nats

import (
	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/definitions"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/server"
)

const (
	coreTarget      = "nats-core"
	jetStreamTarget = "nats-jetstream"
)

// Broker returns NATS, to hand to brokerlab.Main.
func Broker() drivers.Broker {
	return drivers.Broker{
		Name:           "nats",
		Title:          "NATS",
		DefaultVersion: "2.15.3",
		NewestTried:    "2.15.3",
		Words: append(drivers.FirstWords(),
			"update", "purge", "delete", "stall", "user", "user.publish", "user.consume", "consumer.user", "publish.user",
			"queue.backoff", "consumer.keep_alive", "on_message.retry", "on_message.ack-all", "on_message.all", "publish.atomic",
			"load", "load.queue_type", "probe", "export"),
		Targets: []drivers.Target{
			{Name: coreTarget, Summary: "a queue group", Traits: []drivers.Trait{drivers.Competing}},
			{Name: jetStreamTarget, Summary: "a durable pull consumer on a stream", Traits: []drivers.Trait{drivers.Keeps, drivers.Competing, drivers.Replicated, drivers.Log}},
		},
		Clients: []string{"github.com/nats-io/nats.go"},
		Recipe:  server.Recipe(accountOf),
		Driver:  driver{},

		CheckNative: checkNative,
		CheckCall:   checkCall,
		Definitions: &drivers.Definitions{
			Target: jetStreamTarget, Knows: definitions.Knows, Read: definitions.Read, Fix: definitions.Fix, Mend: definitions.Mend,
			Operator: definitions.Operator,
		},
	}
}
