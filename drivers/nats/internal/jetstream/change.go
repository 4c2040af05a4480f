package jetstream

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
)

var changers = map[drivers.Word]func(*session, context.Context, drivers.Queue) (*drivers.Removal, error){
	"update": (*session).update,
	"purge":  (*session).purge,
	"delete": (*session).delete,
}

func (s *session) Change(ctx context.Context, change drivers.Change) (*drivers.Removal, error) {
	if !s.Plan.Faults { // what was sent or acked before the step must not meet its effect
		if _, err := s.Sync(ctx); err != nil {
			return nil, err
		}
	}
	s.setup.Lock()
	defer s.setup.Unlock()
	s.inventory.outdate()
	return changers[change.Word](s, ctx, change.Queue)
}

// checkChanges skips a change to one queue that would reach others through their stream.
func checkChanges(plan drivers.Plan, streams map[string]*stream) error {
	for _, change := range plan.Changes {
		q, st := change.Queue, streams[change.Queue.Name]
		switch {
		case st == nil:
		case change.Word == "update" && (q.Shards != st.first.Shards || st.first.Name == q.Name && q.Node != st.first.Node):
			return drivers.Skipped("The lab cannot reshard or move a live stream.")
		case !st.shared, change.Word == "delete":
		case change.Word == "purge", !bytes.Equal(wire.JSON(st.config(q, nil)), wire.JSON(st.config(st.first, nil))):
			return drivers.Skipped(fmt.Sprintf(
				"The topics of %q overlap another's, so the lab gives them one stream, and the %s would reach both.", q.Name, change.Word))
		}
	}
	return nil
}

func (s *session) update(ctx context.Context, q drivers.Queue) (*drivers.Removal, error) {
	st := s.streams[q.Name]
	if known := s.queue(q.Name); known != nil && known.SingleActive != q.SingleActive {
		for _, c := range known.cursors {
			if pullers, _ := c.state(); len(pullers) > 0 {
				return nil, drivers.Skipped("The lab cannot change single_active once a consumer has attached, as every pull must then name a group.")
			}
		}
	}
	subjects := cover(topicsOf(s.Plan, q))
	if st.shared {
		subjects = cover(slices.Concat(st.subjects, subjects))
	}
	config := s.streamConfig(st, q, subjects)
	if err := s.configure(ctx, "", "STREAM.UPDATE."+st.first.Name, config, config, nil); err != nil {
		return nil, err
	}
	st.subjects = subjects
	made, err := s.makeCursors(ctx, st, q, "update")
	if err != nil {
		return nil, err
	}
	s.add(made)
	return nil, s.Spread(ctx)
}

func (s *session) purge(ctx context.Context, q drivers.Queue) (*drivers.Removal, error) {
	stream := s.streamOf(q.Name)
	var answer struct{ Purged int64 }
	if err := s.order(ctx, "STREAM.PURGE."+stream, &answer); err != nil {
		return nil, err
	}
	for _, c := range s.allCursors() {
		if c.stream == stream {
			c.forgetAll()
		}
	}
	return &drivers.Removal{Count: answer.Purged, Held: true}, nil
}

// delete removes the queue's stream or, where others share that or a raw call made it, its consumers.
func (s *session) delete(ctx context.Context, q drivers.Queue) (_ *drivers.Removal, err error) {
	stream, st, known := s.streamOf(q.Name), s.streams[q.Name], s.queue(q.Name)
	cursors := slices.DeleteFunc(s.allCursors(), func(c *cursor) bool { return c.stream != stream })
	removal := &drivers.Removal{Count: drivers.None, Held: true}
	if known != nil && (st == nil || st.shared) {
		cursors = known.cursors
		for _, c := range cursors {
			if err := s.order(ctx, "CONSUMER.DELETE."+c.String(), nil); err != nil {
				return nil, err
			}
		}
	} else {
		if info, err := s.streamInfo(ctx, stream); err == nil {
			removal.Count = info.State.Messages
		}
		if err := s.order(ctx, "STREAM.DELETE."+stream, nil); err != nil {
			return nil, err
		}
		if st != nil {
			st.made, st.subjects = false, nil
		}
	}
	s.mu.Lock()
	delete(s.queues, q.Name)
	s.mu.Unlock()
	s.Routes.Set(q.Name, nil)
	for _, c := range cursors {
		c.forgetAll()
		s.awaitNews(ctx, c)
	}
	return removal, s.Spread(ctx)
}

// order makes a call that a step asked for.
func (s *session) order(ctx context.Context, subject string, answer any) error {
	s.Evidence.Call(wire.APIPrefix+subject, "")
	return s.API(ctx, subject, nil, answer)
}

// newsPatience bounds the wait for the end of a deleted consumer's pulls, for which no barrier is left.
const newsPatience = 2 * time.Second

// awaitNews waits until each client with an open pull has been told that its consumer is gone.
func (s *session) awaitNews(ctx context.Context, c *cursor) {
	ctx, cancel := context.WithTimeout(ctx, newsPatience)
	defer cancel()
	err := wire.Poll(ctx, func() (bool, error) {
		c.mu.Lock()
		defer c.mu.Unlock()
		for p := range c.pullers {
			if c.pushSubject == "" && p.hasRoom() {
				return false, nil
			}
		}
		return true, nil
	})
	if err != nil {
		s.Evidence.Note(fmt.Sprintf("This rests on a time limit: a client of %s was not told of the delete within %v.", c.name, newsPatience))
	}
}
