package facts

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/brokerlab/brokerlab/drivers"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// story builds a history as the runner would, a millisecond to an event, with the scope that goes with it.
type story struct {
	log    *Log
	scope  Scope
	now    time.Duration
	last   int32 // message number
	queues map[string]string
	facts  map[string]Value
}

func newStory() *story { return &story{log: NewLog(nil), queues: map[string]string{}} }

func (s *story) add(actor string, event Event) *story {
	s.now += time.Millisecond
	event.Actor = s.log.Name(actor)
	s.log.AddAt(s.now, event)
	return s
}

func (s *story) wait(d time.Duration) *story {
	s.now += d
	s.log.AddAt(s.now)
	return s
}

func (s *story) queue(name string, limits drivers.Limits) *story {
	s.scope.Queues = append(s.scope.Queues, name)
	return s.add("", Event{Kind: Declared, Queue: s.log.Name(name), Detail: s.log.Detail(Detail{Limits: limits})})
}

func (s *story) joinAs(cursor bool, queue string, names ...string) *story {
	for _, name := range names {
		bare, _, _ := strings.Cut(name, "-")
		s.scope.Consumers, s.queues[name] = append(s.scope.Consumers, name, bare), queue
		s.add(name, Event{Kind: Joined, Queue: s.log.Name(queue), Flag: cursor, Detail: s.log.Detail(Detail{Text: bare})})
	}
	return s
}

func (s *story) join(queue string, names ...string) *story { return s.joinAs(false, queue, names...) }

func (s *story) publishAs(label string, detail Detail, result drivers.Result, count int32, queues ...string) *story {
	s.scope.Labels = appendNew(s.scope.Labels, label)
	n := s.last + 1
	s.last += count
	s.add(label, Event{Kind: Published, N: n, Count: count, Value: int64(s.now + time.Millisecond), Detail: s.log.Detail(detail)})
	for _, queue := range queues {
		s.add("", Event{Kind: Routed, N: n, Count: count, Queue: s.log.Name(queue)})
	}
	return s.add(label, Event{Kind: Answered, N: n, Count: count, Result: result})
}

func (s *story) publish(count int32, queues ...string) *story {
	return s.publishAs("load", Detail{}, drivers.Confirmed, count, queues...)
}

func (s *story) did(kind Kind, consumer string, numbers ...int32) *story {
	for _, n := range numbers {
		s.add(consumer, Event{Kind: kind, Queue: s.log.Name(s.queues[consumer]), N: n, Value: drivers.None, Shard: drivers.None})
	}
	return s
}

func (s *story) handles(kind Kind, consumer string, numbers ...int32) *story {
	for _, n := range numbers {
		s.did(Delivered, consumer, n).did(kind, consumer, n)
	}
	return s
}

func (s *story) republish(consumer string, n int32, result drivers.Result, to string) *story {
	s.did(Delivered, consumer, n).add(consumer, Event{Kind: Republished, Queue: s.log.Name(s.queues[consumer]), N: n, Result: result})
	s.add("", Event{Kind: Routed, N: n, Count: 1, Queue: s.log.Name(to), Flag: true})
	if result == drivers.Refused {
		return s
	}
	return s.did(Acked, consumer, n)
}

func (s *story) found(queue, diedIn string, numbers ...int32) *story {
	for _, n := range numbers {
		s.add("", Event{Kind: Found, Queue: s.log.Name(queue), N: n, Detail: s.log.Detail(Detail{DiedIn: diedIn})})
	}
	return s
}

func (s *story) eval(ctx context.Context, source string) (Value, error) {
	scope := s.scope
	for name := range s.facts {
		scope.Facts = append(scope.Facts, name)
	}
	e, err := Compile(source, scope)
	if err != nil {
		return nil, err
	}
	return e.Eval(ctx, Env{History: s.log.History(), Target: "a-target", Version: "3.10.8", Facts: s.facts})
}

// gives checks expressions against their values in JSON.
func (s *story) gives(t *testing.T, cases map[string]string) {
	t.Helper()
	for source, written := range cases {
		want, err := ParseValue([]byte(written))
		if err != nil {
			t.Fatalf("%s: %v", written, err)
		}
		if got, err := s.eval(t.Context(), source); err != nil {
			t.Errorf("%s: %v", source, err)
		} else if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", source, diff)
		}
	}
}

// fails checks expressions against words of their errors.
func (s *story) fails(t *testing.T, cases map[string]string) {
	t.Helper()
	for source, words := range cases {
		if got, err := s.eval(t.Context(), source); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%.80s: got %s and error %v, want an error with %q", source, Format(got), err, words)
		}
	}
}
