package run

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/drivers/topology"
	"github.com/brokerlab/brokerlab/internal/base/poll"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
)

// ExportStillness is how long a topology must have stayed the same to count as declared. A Celery worker pauses for a
// second between its first queues and the rest.
const ExportStillness = 3 * time.Second

func init() {
	define(operation[scenario.Export]{
		plan: func(s *script, _ int, do scenario.Export) { s.pauses += do.Within + ExportStillness },
		take: (*cellRun).export,
	})
}

// export replies with the topology, or with nothing if there is none.
func (t *cellRun) export(_ int, do scenario.Export) (end stepResult, err error) {
	if t.Broker.Definitions == nil {
		return end, t.unserved("export", "Broker.Definitions")
	}
	var text []byte
	began, changed, hasQueue := time.Now(), time.Now(), false
	err = poll.Until(t.ctx, poll.Doubling(ExportStillness/30, ExportStillness/10), func() (bool, error) {
		var now []byte
		err := t.persist(t.ctx, func(ctx context.Context) (err error) {
			now, err = t.extras.Export(ctx)
			return err
		})
		if !bytes.Equal(now, text) {
			layouts, _ := t.Broker.Definitions.Read([]topology.File{{Text: now}}) // whoever loads the reply hears of a mistake
			hasQueue = slices.ContainsFunc(layouts, func(l topology.Layout) bool { return len(l.Queues) > 0 })
			text, changed = now, time.Now()
		}
		if err == nil && changed.Sub(began) > do.Within {
			err = fmt.Errorf("the topology was still changing after %v", do.Within)
		}
		return time.Since(changed) >= ExportStillness && (hasQueue || time.Since(began) >= do.Within), err
	})
	if err != nil || text == nil {
		return end, err
	}
	t.evidence.Note(fmt.Sprintf("This rests on a time limit: the topology was taken to be whole once it had not changed for %v.", ExportStillness))
	end.reply, err = facts.ParseValue([]byte(t.Secrets().Certain().HideKnown(string(text))))
	return end, err
}
