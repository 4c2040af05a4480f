package worker

import (
	"context"
	"errors"
	"maps"
	"net"
	"slices"
	"strings"
	"sync/atomic"

	contract "github.com/brokerlab/brokerlab/drivers/worker"
	"github.com/brokerlab/brokerlab/internal/engine/relay"
)

// inherited lists the variables that frameworks prefer to an address in a program's code. One that a team's shell has
// set would lead a drill to their real broker, so each that the driver does not set leads nowhere.
var inherited = []string{
	"CELERY_BROKER_URL", "CELERY_BROKER_READ_URL", "CELERY_BROKER_WRITE_URL", "SPRING_RABBITMQ_ADDRESSES", "SPRING_KAFKA_BOOTSTRAP_SERVERS",
}

var errDown = errors.New("the lab lets no connection through")

// service is the relay to a program's dependency.
type service struct {
	*relay.Relay
	down, used atomic.Bool
}

// relayed is the address at which the program reaches the service, or is empty if it has none.
func (s *service) relayed() string {
	if s == nil {
		return ""
	}
	return s.Addr().String()
}

// listen opens the relays that the app has beside those of its copies.
func (a *app) listen() (err error) {
	blind := func(int) relay.Observer { return relay.Blind{} }
	a.nowhere, err = relay.Listen(func(context.Context, int) (net.Conn, int, error) { return nil, 0, errDown }, blind)
	if err != nil || !a.Dependency {
		return err
	}
	s := &service{}
	s.Relay, err = relay.Listen(func(ctx context.Context, _ int) (net.Conn, int, error) {
		if s.down.Load() {
			return nil, 0, errDown
		}
		s.used.Store(true)
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", a.program.Dependency)
		if err != nil && ctx.Err() == nil {
			_ = a.unfit(a.Name, "the lab cannot reach its dependency: "+err.Error(), nil) // that ends the cell
		}
		return conn, 0, err
	}, blind)
	if err == nil {
		a.service = s
	}
	return err
}

// commandLine fills in a program's arguments, and lists its variables. The dependency may be empty.
func (a *app) commandLine(program *Program, address contract.Address, dependency string) (command, env []string) {
	// Python would keep its lines back until it has 8 KiB of them, and lose them when it is killed.
	variables, values := map[string]string{"PYTHONUNBUFFERED": "1"}, map[string]string{}
	for _, name := range inherited {
		variables[name] = a.nowhere.Addr().String()
		if strings.HasSuffix(name, "_URL") {
			variables[name] = "amqp://" + variables[name]
		}
	}
	maps.Copy(variables, address.Env)
	maps.DeleteFunc(variables, func(_, value string) bool { return value == "" }) // with no queue, QUEUE is the program's own
	maps.Copy(values, address.Values)
	if host, port, err := net.SplitHostPort(dependency); err == nil {
		variables["DEPENDENCY_HOST"], variables["DEPENDENCY_PORT"] = host, port
		values["dependency_host"], values["dependency_port"] = host, port
	}
	var pairs []string
	for name, value := range values {
		pairs = append(pairs, "{"+name+"}", value)
	}
	command, filler := slices.Clone(program.Command), strings.NewReplacer(pairs...)
	for i := 1; i < len(command); i++ {
		command[i] = filler.Replace(command[i])
	}
	for name, value := range variables {
		env = append(env, name+"="+value)
	}
	return command, env
}
