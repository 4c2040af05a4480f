package launch

import (
	"context"
	"errors"
	"fmt"

	"github.com/brokerlab/brokerlab/drivers"
)

const noFaults = "The lab never harms a server that it did not start."

// attached is a server that the user named. The lab only shakes hands with it, and pings it.
type attached struct {
	server drivers.Server
	recipe drivers.Recipe
	space  *workspace // holds the notice of what a kill would leave; may be nil
}

func (l *launcher) attach(ctx context.Context, spec Spec) (Cluster, error) {
	broker := spec.Broker
	attachment, named := l.Attachments[broker.Name]
	switch {
	case !named || broker.Recipe.Attach == nil:
		return nil, drivers.Skipped("No " + broker.Title + " server was named to attach to.")
	case len(spec.Faults) > 0:
		return nil, drivers.Skipped(noFaults)
	case spec.Topology.Size() > 1:
		return nil, drivers.Skipped("The scenario needs nodes of its own, and the lab does not know an attached server's.")
	case len(spec.Settings) > 0:
		return nil, drivers.Skipped("The scenario sets server configuration, and the lab leaves an attached server's alone.")
	}

	// One try: a server that is meant to be up is up, and a wrong password must not lock its user out.
	ctx, cancel := context.WithTimeout(ctx, 3*attemptLimit)
	defer cancel()
	attachment.Run = l.run
	server := drivers.Server{Attached: &attachment}
	version, err := broker.Recipe.Ready(ctx, server, 0)
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = fmt.Errorf("no answer within %s", 3*attemptLimit)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot attach to %s: %w", broker.Title, err)
	}
	if spec.Version != "" && version != spec.Version {
		return nil, fmt.Errorf("the attached %s announced version %s, not %s", broker.Title, version, spec.Version)
	}
	server.Version = version
	return attached{server: server, recipe: broker.Recipe, space: l.announce(broker, attachment)}, nil
}

func (a attached) Server() drivers.Server { return a.server }

func (a attached) Info() Info { return Info{Launcher: Attach, Serial: a.recipe.Attach.Serial} }

func (attached) Apply(context.Context, Order) error { return drivers.Skipped(noFaults) }

func (attached) Conclude(context.Context) error { return nil }

func (attached) Memory(context.Context) (int64, error) {
	return 0, drivers.Skipped("The lab cannot see an attached server's memory.")
}

func (attached) Trouble() error { return nil }

func (attached) Probe(context.Context) error { return nil }

func (attached) Notes() []string { return nil }

func (attached) Logs() []string { return nil }

func (a attached) Stop() error {
	if a.space == nil {
		return nil
	}
	return a.space.remove()
}
