package queues

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/jsapi"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/layout"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wildcard"
)

// Declare makes a queue's stream and consumers, or asks for them again.
func (r *Registry) Declare(ctx context.Context, q drivers.Queue) (drivers.Limits, error) {
	r.setup.Lock()
	defer r.setup.Unlock()
	st := r.planned[q.Name]
	if st == nil {
		return drivers.Limits{}, fmt.Errorf("queue %q is not in the plan", q.Name)
	}
	r.inventory.Invalidate()
	isNew := !st.Made
	streamConfig, err := r.makeStream(ctx, st, q, r.Get(q.Name) != nil)
	if err != nil {
		return drivers.Limits{}, err
	}
	made, err := r.makeCursors(ctx, st, q, "create")
	if err != nil {
		return drivers.Limits{}, err
	}
	if err := r.place(ctx, made); err != nil {
		return drivers.Limits{}, err
	}
	r.add(made)
	if isNew {
		r.inventory.NoteAdded(st.First.Name)
	}
	limits := layout.LimitsOf(streamConfig, made.Cursors[0].Config)
	limits.DeadLetter, limits.DropsExpired = q.DeadLetter, true
	return limits, r.account.Spread(ctx)
}

// makeCursors creates or updates a queue's JetStream consumers, one for each shard.
func (r *Registry) makeCursors(ctx context.Context, st *layout.Stream, q drivers.Queue, action string) (*Queue, error) {
	if q.SingleActive {
		r.account.Evidence.Note(fmt.Sprintf("The pin moves to another client after %v without a pull; the server's default is 2m.", layout.PinTimeout))
	}
	if q.Backoff != nil && q.AckTimeout > 0 {
		r.account.Evidence.Note("ack_timeout has no effect beside backoff: JetStream takes the first delay for the ack wait.")
	}
	made := &Queue{Queue: q, Stream: st.First.Name}
	for shard, id := range st.Consumers(q) {
		config := layout.ConsumerConfig(id, q, layout.Filters(r.account.Plan, q, shard), layout.Sharers(r.account.Plan, q.Name))
		c, err := r.cursors.Configure(ctx, "", id, made.Queue, config, action)
		if err != nil {
			return nil, err
		}
		c.Config, made.Cursors = config, append(made.Cursors, c)
	}
	return made, nil
}

// makeStream creates a queue's stream, or adds its topics to the one that it shares. A queue that is
// declared again asks for the stream again, for the server to compare.
func (r *Registry) makeStream(ctx context.Context, st *layout.Stream, q drivers.Queue, again bool) (jsapi.Settings, error) {
	topics := layout.TopicsOf(r.account.Plan, q)
	subjects := wildcard.Cover(slices.Concat(st.Subjects, topics))
	config := r.streamConfig(st, q, subjects)
	if st.First.Name != q.Name {
		r.account.Evidence.Note(fmt.Sprintf("%s shares the stream %s, as their topics overlap.", q.Name, st.First.Name))
	}
	if wider := slices.DeleteFunc(slices.Clone(subjects), func(subject string) bool {
		return slices.Contains(topics, subject) || slices.Contains(st.Subjects, subject)
	}); len(wider) > 0 {
		r.account.Evidence.Note(fmt.Sprintf("A stream's subjects cannot overlap, so it takes all of %s.", strings.Join(wider, " and ")))
	}
	verb := "CREATE"
	if st.Made && !again {
		if slices.Equal(subjects, st.Subjects) {
			return config, nil
		}
		verb = "UPDATE"
	}
	if err := r.js.Configure(ctx, "", "STREAM."+verb+"."+st.First.Name, config, config, nil); err != nil {
		return nil, err
	}
	st.Made, st.Subjects = true, subjects
	return config, nil
}

func (r *Registry) streamConfig(st *layout.Stream, q drivers.Queue, subjects []string) jsapi.Settings {
	config := st.Config(q, subjects)
	if first := st.First; first.Node > 0 && first.Replicas <= 1 && r.js.LaunchedCluster() {
		config = drivers.Native(config).Over(jsapi.Settings{"placement": layout.Placement(first.Node)})
	}
	return config
}

// place moves the leaders of a replicated queue, its stream's and its consumers', to the queue's node.
func (r *Registry) place(ctx context.Context, q *Queue) error {
	if q.Node == 0 || q.Replicas <= 1 || !r.js.LaunchedCluster() {
		return nil
	}
	if err := r.js.Elect(ctx, "STREAM", q.Stream, q.Node); err != nil {
		return err
	}
	for _, c := range q.Cursors {
		if err := r.js.Elect(ctx, "CONSUMER", c.String(), q.Node); err != nil {
			return err
		}
	}
	return nil
}
