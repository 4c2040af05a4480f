package jetstream

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
)

func (s *session) Declare(ctx context.Context, q drivers.Queue) (drivers.Limits, error) {
	s.setup.Lock()
	defer s.setup.Unlock()
	st := s.streams[q.Name]
	if st == nil {
		return drivers.Limits{}, fmt.Errorf("queue %q is not in the plan", q.Name)
	}
	s.inventory.outdate()
	isNew := !st.made
	streamConfig, err := s.makeStream(ctx, st, q, s.queue(q.Name) != nil)
	if err != nil {
		return drivers.Limits{}, err
	}
	made, err := s.makeCursors(ctx, st, q, "create")
	if err != nil {
		return drivers.Limits{}, err
	}
	if err := s.place(ctx, made); err != nil {
		return drivers.Limits{}, err
	}
	s.add(made)
	if isNew {
		s.surveyor.added = append(s.surveyor.added, st.first.Name)
	}
	limits := limitsOf(streamConfig, made.cursors[0].config)
	limits.DeadLetter, limits.DropsExpired = q.DeadLetter, true
	return limits, s.Spread(ctx)
}

// makeCursors creates or updates a queue's JetStream consumers, one for each shard.
func (s *session) makeCursors(ctx context.Context, st *stream, q drivers.Queue, action string) (*queue, error) {
	if q.SingleActive {
		s.Evidence.Note(fmt.Sprintf("The pin moves to another client after %v without a pull; the server's default is 2m.", pinTimeout))
	}
	if q.Backoff != nil && q.AckTimeout > 0 {
		s.Evidence.Note("ack_timeout has no effect beside backoff: JetStream takes the first delay for the ack wait.")
	}
	made := &queue{Queue: q, stream: st.first.Name}
	for shard, id := range cursorsOf(st, q) {
		config := consumerConfig(id, q, s.filters(q, shard), sharers(s.Plan, q.Name))
		c, err := s.makeCursor(ctx, "", id, made, config, action)
		if err != nil {
			return nil, err
		}
		c.config, made.cursors = config, append(made.cursors, c)
	}
	return made, nil
}

func cursorsOf(st *stream, q drivers.Queue) (ids []cursorID) {
	for shard := range q.Shards {
		ids = append(ids, cursorID{st.first.Name, fmt.Sprintf("%s-%d", q.Name, shard)})
	}
	if ids == nil {
		return []cursorID{{st.first.Name, q.Name}}
	}
	return ids
}

func (s *session) add(q *queue) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queues[q.Name] = q
	q.left.Store(false)
	topics := q.Topics
	if q.Shards == 0 && len(topics) > 0 && !slices.Equal(q.cursors[0].filters, []string{">"}) {
		topics = q.cursors[0].filters // native settings may have replaced them
	}
	s.Routes.Set(q.Name, topics)
}

func (s *session) filters(q drivers.Queue, shard int) []string {
	topics := slices.Clone(topicsOf(s.Plan, q))
	if q.Shards > 0 {
		if len(topics) > 1 && shard > 0 { // dead letters go to the first shard
			topics = topics[:1]
		}
		topics[0] = wire.ShardSubject(shard, topics[0])
	}
	return distinct(topics)
}

// makeStream creates a queue's stream, or adds its topics to the one that it shares. A queue that is
// declared again asks for the stream again, for the server to compare.
func (s *session) makeStream(ctx context.Context, st *stream, q drivers.Queue, again bool) (settings, error) {
	topics := topicsOf(s.Plan, q)
	subjects := cover(slices.Concat(st.subjects, topics))
	config := s.streamConfig(st, q, subjects)
	if st.first.Name != q.Name {
		s.Evidence.Note(fmt.Sprintf("%s shares the stream %s, as their topics overlap.", q.Name, st.first.Name))
	}
	if wider := slices.DeleteFunc(slices.Clone(subjects), func(subject string) bool {
		return slices.Contains(topics, subject) || slices.Contains(st.subjects, subject)
	}); len(wider) > 0 {
		s.Evidence.Note(fmt.Sprintf("A stream's subjects cannot overlap, so it takes all of %s.", strings.Join(wider, " and ")))
	}
	verb := "CREATE"
	if st.made && !again {
		if slices.Equal(subjects, st.subjects) {
			return config, nil
		}
		verb = "UPDATE"
	}
	if err := s.configure(ctx, "", "STREAM."+verb+"."+st.first.Name, config, config, nil); err != nil {
		return nil, err
	}
	st.made, st.subjects = true, subjects
	return config, nil
}

func (s *session) streamConfig(st *stream, q drivers.Queue, subjects []string) settings {
	config := st.config(q, subjects)
	if first := st.first; first.Node > 0 && first.Replicas <= 1 && s.launchedCluster() {
		config = drivers.Native(config).Over(settings{"placement": placement(first.Node)})
	}
	return config
}

// makeCursor creates or updates a JetStream consumer, as action says. A user's request has its filter in the
// subject, as clients send it, since that is all that permissions can see.
func (s *session) makeCursor(ctx context.Context, user string, id cursorID, q *queue, config settings, action string) (*cursor, error) {
	var info consumerInfo
	request := settings{"stream_name": id.stream, "config": config, "action": action}
	subject := "CONSUMER.CREATE." + id.String()
	if filter, ok := config["filter_subject"].(string); ok && user != "" {
		subject += "." + filter
	}
	if err := s.configure(ctx, user, subject, request, config, &info); err != nil {
		return nil, err
	}
	return s.adopt(ctx, id, q, config, &info)
}

// adopt keeps track of a JetStream consumer as it now is.
func (s *session) adopt(ctx context.Context, id cursorID, q *queue, config settings, info *consumerInfo) (*cursor, error) {
	s.mu.Lock()
	c := s.cursors[id]
	if c == nil {
		c = newCursor(id, q.Name, config, info)
		c.trail, s.cursors[id] = s.trail(id), c
	}
	s.mu.Unlock()
	c.configure(q.DeadLetter, info)
	if q.DeadLetter != "" {
		s.Evidence.Emulated(deadLetterRecipe)
	}
	if c.cumulative {
		s.Evidence.Note(fmt.Sprintf("%s has the ack policy all, so every ack covers all earlier messages, whoever holds them. "+
			"Those never come again, so they are lost unless their holder finishes them.", c.name))
	}
	if !c.advised {
		return c, nil
	}
	_, err := s.listen(ctx)
	return c, err
}
