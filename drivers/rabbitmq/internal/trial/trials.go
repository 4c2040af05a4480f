// Package trial loads a team's definitions into a vhost, and finds out by real messages what its queues do, for inspect.
package trial

import (
	"context"

	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/consume"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/queue"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/vhost"
	"github.com/brokerlab/brokerlab/drivers/topology"
)

// Trials sets up a team's topology, and tries it. Only the goroutine that takes the steps uses it.
type Trials struct {
	vhost     *vhost.Vhost
	conns     *vhost.Conns
	directory *queue.Directory
	fence     *queue.Fence
	counter   *consume.Counter

	loaded *loaded // by the latest load step
}

// New returns the trials of a vhost that has nothing loaded yet.
func New(v *vhost.Vhost, conns *vhost.Conns, directory *queue.Directory, fence *queue.Fence, counter *consume.Counter) *Trials {
	return &Trials{vhost: v, conns: conns, directory: directory, fence: fence, counter: counter}
}

// Probe runs one set of trials on what was loaded last.
func (t *Trials) Probe(ctx context.Context, probe topology.Probe, progress func(string)) (topology.Probed, error) {
	s := &site{loaded: t.loaded, progress: progress, queues: map[string]*queue.Queue{}, seen: topology.NewProbed()}
	err := t.run(ctx, probe, s)
	return s.seen, vhost.OwnTrouble("probing", err)
}

func (t *Trials) run(ctx context.Context, probe topology.Probe, s *site) error {
	restart := &restartTrial{vhost: t.vhost, conns: t.conns, counter: t.counter, site: s}
	if probe == topology.ProbeRestarted {
		return restart.findMessages(ctx)
	}
	if err := s.survey(ctx, t.vhost.API, t.directory); err != nil {
		return err
	}
	switch probe {
	case topology.ProbeRestart:
		return restart.leaveMessages(ctx)
	case topology.ProbePaths:
		policies := &policyTrial{api: t.vhost.API, site: s}
		if err := policies.readPolicies(ctx); err != nil {
			return err
		}
	}
	return t.sendMessages(ctx, probe, s)
}

// sendMessages runs the trials that follow messages. A consumer on every queue catches each message at its next stop,
// so one run of messages tries all queues at once.
func (t *Trials) sendMessages(ctx context.Context, probe topology.Probe, s *site) error {
	c, err := newCatcher(ctx, t.vhost, t.conns)
	if err != nil {
		return err
	}
	defer c.close(ctx)
	if err := c.catch(ctx, s.pick(func(*queue.Queue) bool { return true })...); err != nil {
		return err
	}
	known := newPathSet(s)
	sender := &courier{counter: t.counter, site: s, catcher: c, known: known}
	discovery := &discovery{conns: t.conns, site: s, known: known, courier: sender}
	limits := &limitTrial{site: s, catcher: c, known: known, courier: sender}
	expiry := &expiryTrial{counter: t.counter, site: s, catcher: c, known: known, courier: sender}
	idle := &idleTrial{api: t.vhost.API, conns: t.conns, directory: t.directory, site: s, catcher: c, courier: sender}
	logs := &streamTrial{vhost: t.vhost, conns: t.conns, site: s, catcher: c}
	stages := map[topology.Probe][]func(context.Context) error{
		topology.ProbePaths:  {discovery.discover, limits.poison, limits.overflow, logs.tryStreams, idle.outliveQueues},
		topology.ProbeExpiry: {discovery.discover, expiry.expire, expiry.circle, expiry.circlePoison, logs.ageStreams},
	}
	for _, stage := range stages[probe] {
		if err := stage(ctx); err != nil {
			return err
		}
	}
	return nil
}
