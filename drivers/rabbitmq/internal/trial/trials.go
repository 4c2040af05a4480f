// Package trial loads a team's definitions into a vhost, and finds out by real messages what its queues do, for inspect.
package trial

import (
	"context"

	"github.com/brokerlab/brokerlab/drivers/kit"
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

// Probe runs one set of trials on what was loaded last. A consumer on every queue catches each message at its next
// stop, so one run of messages tries all queues at once.
func (t *Trials) Probe(ctx context.Context, probe topology.Probe, progress func(string)) (topology.Probed, error) {
	s := &site{Trials: kit.NewTrials(progress), loaded: t.loaded, queues: map[string]*queue.Queue{}}
	c, known := new(catcher), newPathSet(s)
	defer c.close(ctx)
	survey := func(ctx context.Context) error { return s.survey(ctx, t.vhost.API, t.directory) }
	attach := func(ctx context.Context) error {
		if err := c.open(ctx, t.vhost, t.conns); err != nil {
			return err
		}
		return c.catch(ctx, s.pick(func(*queue.Queue) bool { return true })...)
	}
	sender := &courier{progress: progress, counter: t.counter, site: s, catcher: c, known: known}
	policies := &policyTrial{api: t.vhost.API, site: s}
	paths := &discovery{conns: t.conns, site: s, known: known, courier: sender}
	limits := &limitTrial{site: s, catcher: c, known: known, courier: sender}
	expiry := &expiryTrial{counter: t.counter, site: s, catcher: c, known: known, courier: sender}
	idle := &idleTrial{api: t.vhost.API, conns: t.conns, directory: t.directory, site: s, catcher: c, courier: sender}
	logs := &streamTrial{vhost: t.vhost, conns: t.conns, site: s, catcher: c}
	restart := &restartTrial{vhost: t.vhost, conns: t.conns, counter: t.counter, site: s}
	return s.Run(ctx, probe, kit.Stages{
		topology.ProbePaths:     {survey, policies.readPolicies, attach, paths.discover, limits.poison, limits.overflow, logs.tryStreams, idle.outliveQueues},
		topology.ProbeExpiry:    {survey, attach, paths.discover, expiry.expire, expiry.circle, expiry.circlePoison, logs.ageStreams},
		topology.ProbeRestart:   {survey, restart.leaveMessages},
		topology.ProbeRestarted: {restart.findMessages},
	})
}
