package manytargets

import (
	"context"
	"strings"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq"
)

func twelve() []drivers.Broker {
	small, heavy := madeUp("Wren"), madeUp("Albatross")
	small.Targets = small.Targets[1:]
	heavy.OnRequest = true
	return []drivers.Broker{nats.Broker(), rabbitmq.Broker(), madeUp("Heron"), madeUp("Kingfisher"), small, heavy}
}

// madeUp is NATS under another name. Its recipe does not know its targets, so its core has no shards and no users.
func madeUp(title string) drivers.Broker {
	broker := nats.Broker()
	broker.Name, broker.Title = strings.ToLower(title), title
	driver := renamed{broker.Driver, map[string]string{}}
	for i, target := range broker.Targets {
		name := strings.Replace(target.Name, "nats", broker.Name, 1)
		broker.Targets[i].Name, driver.targets[name] = name, target.Name
	}
	return drivers.Broker{
		Name: broker.Name, Title: title, DefaultVersion: broker.DefaultVersion, Targets: broker.Targets,
		Recipe: broker.Recipe, Words: broker.Words, Driver: driver,
	}
}

type renamed struct {
	driver  drivers.Driver
	targets map[string]string // the driver's own names
}

func (r renamed) Supports(cell drivers.Cell) error {
	cell.Target = r.targets[cell.Target]
	return r.driver.Supports(cell)
}

func (r renamed) Open(ctx context.Context, server drivers.Server, cell drivers.Cell, evidence drivers.Recorder) (drivers.Session, error) {
	cell.Target = r.targets[cell.Target]
	return r.driver.Open(ctx, server, cell, evidence)
}
