package run

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/worker"
	"github.com/brokerlab/brokerlab/internal/base/poll"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
)

const (
	// programTimer stands for the timers of a cell that only feeds a program.
	programTimer = 10 * time.Second
	// brokerRecovery is how long a feed step sends again, under faults, what the broker has not taken.
	brokerRecovery = 90 * time.Second
)

func init() {
	define(operation[scenario.Feed]{
		subject: func(do scenario.Feed) string { return fmt.Sprintf("%d to %s", do.Count, do.App) },
		plan: func(s *script, _ int, do scenario.Feed) {
			s.plan.Publishings, s.feeds = append(s.plan.Publishings, do.Publishing), true
			s.waits(do.For)
		},
		take: func(t *cellRun, index int, do scenario.Feed) (stepResult, error) {
			return t.appNamed(do.App).feed(index, do)
		},
	})
}

// feeding is the messages of an app's feed steps. The app's lock guards its maps, which do not change once it has started.
type feeding struct {
	messages map[int]*fedMessage
	byBody   map[string]int // 0 for a body that several have
	byID     map[string]int
	next     int  // the number of the next to be sent
	gaveUp   bool // a wait for the program has run out, so later steps have no point
}

// fedMessage is a message that is made for a program.
type fedMessage struct {
	worker.Captured
	id  string // what stands for {uuid} in it
	bad bool
}

func (t *cellRun) appNamed(name string) *app {
	return t.apps[slices.IndexFunc(t.apps, func(a *app) bool { return a.Name == name })]
}

func (s *script) feedsOf(app string) (feeds []scenario.Feed) {
	for _, step := range s.steps {
		if do, ok := step.Do.(scenario.Feed); ok && do.App == app {
			feeds = append(feeds, do)
		}
	}
	return feeds
}

// makeMessages makes all that the app will be fed, so that no fault touches a team's sender.
func (a *app) makeMessages() error {
	var steps []scenario.Feed // one for each message
	for _, do := range a.t.feedsOf(a.Name) {
		steps = append(steps, slices.Repeat([]scenario.Feed{do}, do.Count)...)
	}
	if steps == nil {
		return nil
	}
	ledger, err := a.runLedger()
	if err != nil {
		return err
	}
	published := 0
	for _, step := range a.t.numberings {
		published += step.Count
	}
	fed := feeding{messages: map[int]*fedMessage{}, next: a.program.takeNumbers(len(steps), published, ledger)}
	maker := &maker{app: a, reaches: map[string]bool{}}
	defer maker.close()
	for i, do := range steps {
		m, err := maker.make(do, fed.next+i)
		if err != nil {
			return err
		}
		fed.messages[m.N] = m
	}
	fed.index(a.Sender != "")
	a.mu.Lock()
	defer a.mu.Unlock()
	a.fed = fed
	return nil
}

// maker makes the messages of one app.
type maker struct {
	*app
	sender  *sender         // nil until it is needed
	reaches map[string]bool // by where a message is sent
}

func (k *maker) make(do scenario.Feed, n int) (m *fedMessage, err error) {
	m = &fedMessage{id: uuid.NewString(), bad: do.Poison != nil}
	fill := strings.NewReplacer("{n}", strconv.Itoa(n), "{uuid}", m.id).Replace
	if k.Sender != "" {
		m.Captured, err = k.capture(n)
		m.Headers = nil // its form has them, in whatever types they are
	} else {
		m.Topic, m.To, m.Native, m.Headers = do.Topic, do.Topic, do.Native, maps.Clone(do.Headers)
		m.Body, m.Form = []byte(fill(*cmp.Or(do.Body, do.Poison))), &drivers.Form{ContentType: fill(do.ContentType)}
		for name, value := range m.Headers {
			if text, ok := value.(string); ok {
				m.Headers[name] = fill(text)
			}
		}
		err = k.checkRoute(m.Captured)
	}
	if m.bad {
		m.Body = []byte(fill(*do.Poison))
	}
	m.N = n
	return m, err
}

func (k *maker) checkRoute(m worker.Captured) error {
	reaches, err := k.leadsToQueue(m)
	if err == nil && !reaches {
		return k.unfit(k.Name, fmt.Sprintf("the topic %s does not lead to the queue that it reads", m.Topic), nil)
	}
	return err
}

func (k *maker) leadsToQueue(m worker.Captured) (bool, error) {
	if k.reaches[m.To] {
		return true, nil
	}
	err := k.t.persist(k.t.ctx, func(ctx context.Context) (err error) {
		k.reaches[m.To], err = k.entrance.Reaches(ctx, m)
		return err
	})
	return k.reaches[m.To], err
}

// index prepares to know the messages again. One that a team has made stays as it is, if its body is like no other.
func (f *feeding) index(teamsOwn bool) {
	f.byBody, f.byID = map[string]int{}, map[string]int{}
	for n, m := range f.messages {
		f.byID[m.id] = n
		if _, shared := f.byBody[string(m.Body)]; shared {
			n = 0
		}
		f.byBody[string(m.Body)] = n
	}
	for n, m := range f.messages {
		m.Form.Unmarked = teamsOwn && f.byBody[string(m.Body)] == n
	}
}

// names matches an id, or a number that is no part of one.
var names = regexp.MustCompile(`[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}|[0-9a-fA-F]{24,}|[0-9]+`)

// recognize finds which fed message another stands for, or returns 0. It goes by the whole body, and else by the id or
// the number of one that the program has got, in the body or a header. The caller holds the lock.
func (a *app) recognize(d drivers.Delivery) int {
	if n := a.fed.byBody[string(d.Body)]; n != 0 || a.fed.messages == nil {
		return n
	}
	texts := []string{string(d.Body)}
	for _, name := range slices.Sorted(maps.Keys(d.Headers)) {
		texts = append(texts, fmt.Sprint(d.Headers[name]))
	}
	for _, name := range names.FindAllString(strings.Join(texts, "\n"), -1) {
		n, err := strconv.Atoi(name)
		if err != nil {
			n = a.fed.byID[name]
		}
		if a.fed.messages[n] != nil && a.messages[n] != nil {
			return n
		}
	}
	return 0
}

// feed serves a feed step.
func (a *app) feed(index int, do scenario.Feed) (stepResult, error) {
	if a.fed.gaveUp {
		return stepResult{}, nil
	}
	s := a.arm(do)
	var waiting []*fedMessage
	for range do.Count {
		waiting = append(waiting, a.fed.messages[a.fed.next])
		a.fed.next++
	}
	p := a.t.newPublisher(index, do.Publish)
	defer p.stop()
	p.Body = nil
	began := a.t.log.Now()
	err := poll.Until(a.t.ctx, upTo(retryPause), func() (done bool, err error) {
		waiting, err = a.send(p, waiting, began)
		return len(waiting) == 0 || !a.t.plan.Faults || a.t.log.Now()-began > brokerRecovery, err
	})
	switch {
	case err != nil:
		return stepResult{}, err
	case len(waiting) == do.Count && !a.t.plan.Faults:
		return stepResult{}, a.unfit(a.Name, fmt.Sprintf("the broker took none of its messages: %v", p.mishap), nil)
	case s != nil:
		return a.strikeHome(s)
	}
	return stepResult{}, nil
}

// send publishes messages once, and returns those that the broker has not taken.
func (a *app) send(p *publisher, messages []*fedMessage, due time.Duration) (left []*fedMessage, err error) {
	for len(messages) > 0 {
		// A publisher has one way to send, and a team's messages may each have their own.
		count := 1
		for count < min(len(messages), batchSize) && messages[count].To == messages[0].To {
			count++
		}
		p.Topic, p.Native = messages[0].Topic, messages[0].Native
		if err := p.connect(); err != nil || p.conn == nil {
			return nil, cmp.Or(err, context.Cause(a.t.ctx))
		}
		batch, outcomes := make([]drivers.Message, count), make([]drivers.Outcome, count)
		p.events = p.events[:0]
		for i, m := range messages[:count] {
			batch[i], p.Size = m.Message, len(m.Body)
			p.published(batch[:i+1], due)
		}
		for i := range p.events {
			p.events[i].Queue = a.queue
		}
		for _, m := range messages[:count] {
			if m.bad {
				p.events = append(p.events, facts.Event{Kind: facts.Poisoned, Queue: a.queue, N: int32(m.N)})
			}
		}
		a.t.log.Add(p.events...)
		if err := cmp.Or(p.send(batch, outcomes), p.disconnect()); err != nil {
			return nil, err
		}
		p.conn = nil
		for i, outcome := range outcomes {
			if outcome.Result == drivers.Unknown || outcome.Result == drivers.Refused {
				left = append(left, messages[i])
			}
		}
		messages = messages[count:]
	}
	return left, nil
}
