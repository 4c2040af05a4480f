package trial

import (
	"maps"
	"regexp"
	"slices"

	"github.com/brokerlab/brokerlab/drivers/nats/internal/definitions"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/jsapi"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/queues"
)

// loaded is a team's streams and consumers, as far as the server has taken them.
type loaded struct {
	streams  map[string]jsapi.Settings // as the server echoed them
	queues   []*queues.Queue
	asFiled  map[string]definitions.AsFiled
	waiting  map[string]*sample // by queue, what a probe has left there
	messages []*sample          // all that it has sent
}

func (l *loaded) streamNames() []string { return slices.Sorted(maps.Keys(l.streams)) }

// queuesOn lists a stream's consumers. A stream that has none stands for itself.
func (l *loaded) queuesOn(stream string) (names []string) {
	for _, q := range l.queues {
		if q.Stream == stream {
			names = append(names, q.Name)
		}
	}
	if names == nil {
		return []string{stream}
	}
	return names
}

// unfitForSubject matches what no name may have. The server gets to say so, as the request has the real name.
var unfitForSubject = regexp.MustCompile(`[\s.*>\x00-\x1f]`)

func subjectWord(name string) string { return unfitForSubject.ReplaceAllString(name, "_") }
