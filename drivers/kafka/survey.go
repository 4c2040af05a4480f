package kafka

import (
	"context"
	"maps"
	"slices"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kit"
)

// survey gives the limits as the latest update has left them. It asks the broker nothing more, since a queue or update
// step ends only when the broker shows its configs.
func (s *session) survey(context.Context) (drivers.Survey, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := &router{deadLetters: map[string][]string{}}
	survey := drivers.Survey{Router: r}
	for _, name := range slices.Sorted(maps.Keys(s.queues)) {
		q := s.queues[name]
		r.routes.Set(name, q.takes)
		if to := q.limits.DeadLetter; to != "" {
			r.deadLetters[name] = []string{to}
		}
		if !q.group.Own {
			survey.Queues = append(survey.Queues, drivers.QueueState{
				Name: name, Limits: q.limits, DeadLetters: q.limits.DeadLetter != "", DeadLettersTo: r.deadLetters[name],
			})
		}
	}
	return survey, nil
}

type router struct {
	routes      kit.Routes
	deadLetters map[string][]string
}

func (r *router) Publish(_ drivers.Publishing, message drivers.Message) drivers.Route {
	return drivers.Route{To: r.routes.Match(message.Topic)}
}

func (r *router) DeadLetter(queue string, message drivers.Message) (drivers.Route, string) {
	return drivers.Route{To: r.deadLetters[queue]}, message.Topic
}
