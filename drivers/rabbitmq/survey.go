package rabbitmq

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/consume"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/manage"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/publish"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/queue"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/vhost"
)

// surveyor finds out which routes and limits are in force. Only the goroutine that takes the steps uses it.
type surveyor struct {
	vhost     *vhost.Vhost
	directory *queue.Directory
	counter   *consume.Counter
	tracer    *publish.Tracer

	swept      []string         // the queues that raw calls have been aimed at since the last survey
	surveyedAt int64            // the directory's count of changes at the last survey, or -1
	added      []string         // the queues that queue steps have made since
	bindings   []manage.Binding // of the vhost, at the last survey
}

// noteCall remembers a raw call that may have taken messages out of a queue. Its path must have been vetted.
func (s *surveyor) noteCall(call drivers.Call) {
	if rest, ok := strings.CutPrefix(call.Path, "/api/queues/{vhost}/"); ok && !strings.EqualFold(call.Method, http.MethodPut) {
		part, _ := url.PathUnescape(rest[:strings.IndexAny(rest+"/", "/?")])
		s.swept = append(s.swept, part)
	}
}

// survey reads the vhost's queues, policies, exchanges and bindings from the HTTP API.
func (s *surveyor) survey(ctx context.Context) (survey drivers.Survey, err error) {
	changes := s.directory.Changes()
	if changes == s.surveyedAt {
		return drivers.Survey{Unchanged: true}, nil
	}
	if s.surveyedAt >= 0 && changes-s.surveyedAt == int64(len(s.added)) && s.changesOnlyWhenAsked() {
		err = s.readAdded(ctx)
	} else {
		err = s.readAll(ctx)
	}
	s.added = nil
	if err != nil {
		return survey, err
	}
	r, err := s.directory.ReadRoutes(ctx, s.bindings)
	if err != nil {
		return survey, err
	}
	if err := s.tracer.Follow(ctx, r.Table); err != nil {
		return survey, err
	}
	for _, name := range slices.Sorted(maps.Keys(r.Queues)) {
		q := r.Queues[name]
		if q.Private || q.Gone {
			continue
		}
		state := drivers.QueueState{Name: q.Name, Limits: q.Limits(s.vhost), Doubt: q.Doubt}
		state.Swept = slices.ContainsFunc(q.Parts, func(part string) bool { return slices.Contains(s.swept, part) })
		if exchange := q.InForce.Text("dead-letter-exchange"); exchange != nil {
			state.DeadLetters, state.DeadLettersTo = true, r.Table.Reach(*exchange, q.InForce.Text("dead-letter-routing-key"))
		}
		// Only a live change takes messages away behind the lab's back.
		if s.surveyedAt >= 0 && s.vhost.Plan.Live && !s.vhost.Plan.Faults {
			if state.Empty, err = s.counter.IsEmpty(ctx, q); err != nil {
				return survey, err
			}
		}
		survey.Queues = append(survey.Queues, state)
	}
	survey.Router, s.surveyedAt, s.swept = publish.NewRouter(s.vhost, r), changes, nil
	return survey, nil
}

// changesOnlyWhenAsked reports whether each queue stays as its step has made it.
func (s *surveyor) changesOnlyWhenAsked() bool {
	return !s.directory.MayHavePolicies() && !s.vhost.Plan.Faults && !slices.ContainsFunc(s.vhost.Plan.Queues, func(q drivers.Queue) bool {
		return q.Expires > 0 || q.AutoDelete || q.Exclusive || q.Shards > 0 || len(q.Native) > 0
	})
}

func (s *surveyor) readAll(ctx context.Context) (err error) {
	if err := s.directory.Relist(ctx); err != nil {
		return err
	}
	s.bindings, err = s.vhost.API.Bindings(ctx)
	return err
}

// readAdded reads just the new queues, as listing all after each of many queue steps would take quadratic time.
func (s *surveyor) readAdded(ctx context.Context) error {
	for _, name := range s.added {
		if err := s.directory.RefreshOne(ctx, name); err != nil {
			return err
		}
		bindings, err := s.vhost.API.BindingsOf(ctx, name)
		if err != nil {
			return err
		}
		s.bindings = append(s.bindings, bindings...)
	}
	return nil
}
