// Package rabbitmq brings RabbitMQ to brokerlab, as the targets rabbitmq-classic, rabbitmq-quorum and
// rabbitmq-stream.
package rabbitmq

import (
	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/definitions"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/manage"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/server"
)

const (
	classicTarget = "rabbitmq-classic"
	quorumTarget  = "rabbitmq-quorum"
	streamTarget  = "rabbitmq-stream"
)

// Broker returns RabbitMQ, to hand to brokerlab.Main.
func Broker() drivers.Broker {
	return drivers.Broker{
		Name:           "rabbitmq",
		Title:          "RabbitMQ",
		DefaultVersion: "4.2.5",
		NewestTried:    "4.3.5",
		Words: append(drivers.FirstWords(),
			"update", "purge", "delete", "stall", "user", "user.publish", "user.consume", "consumer.user", "publish.user",
			"queue.backoff", "consumer.keep_alive", "on_message.retry", "on_message.ack-all", "on_message.all", "publish.atomic",
			"load", "load.queue_type", "probe", "export"),
		Targets: []drivers.Target{
			{Name: classicTarget, Summary: "a classic queue on a topic exchange", Traits: []drivers.Trait{drivers.Keeps, drivers.Competing}},
			{Name: quorumTarget, Summary: "a quorum queue on a topic exchange", Traits: []drivers.Trait{drivers.Keeps, drivers.Competing, drivers.Replicated}},
			{Name: streamTarget, Summary: "a stream on a topic exchange", Traits: []drivers.Trait{drivers.Keeps, drivers.Replicated, drivers.Log}},
		},
		Clients: []string{"github.com/rabbitmq/amqp091-go", "github.com/rabbitmq/rabbitmq-stream-go-client"},
		Recipe:  server.Recipe(),
		Driver:  driver{},

		CheckNative: checkNative,
		CheckCall:   manage.Check,
		Definitions: &drivers.Definitions{
			Target: classicTarget, Knows: definitions.Knows, Read: definitions.Read, Fix: definitions.Fix, Mend: definitions.Mend,
			Operator: definitions.Operator, Releases: []string{"3.10.8", "3.12.13", "3.13.7", "4.1.3", "4.2.5", "4.3.5"},
			Conversions: map[string]string{quorumTarget: string(quorumKind)},
		},
	}
}

var (
	_ drivers.Fetcher    = (*session)(nil)
	_ drivers.Requester  = (*session)(nil)
	_ drivers.Caller     = (*session)(nil)
	_ drivers.Inspector  = (*session)(nil)
	_ drivers.Locator    = (*session)(nil)
	_ drivers.Surveyor   = (*session)(nil)
	_ drivers.Withholder = (*session)(nil)
	_ drivers.Changer    = (*session)(nil)
	_ drivers.UserMaker  = (*session)(nil)
	_ drivers.Clock      = (*session)(nil)
	_ drivers.Loader     = (*session)(nil)
	_ drivers.Prober     = (*session)(nil)
	_ drivers.Holder     = (*consumer)(nil)
)
