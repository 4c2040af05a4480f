package launch

import (
	"context"
	"errors"
	"time"
)

// A node counts as silent after silenceFactor times what the same probe took when it worked,
// and no sooner than minSilence.
const (
	silenceFactor = 5
	minSilence    = 500 * time.Millisecond
)

// probe succeeds when a node has answered.
type probe = func(context.Context) error

func (c *cluster) handshake(number int) probe {
	return func(ctx context.Context) error {
		_, err := c.spec.Broker.Recipe.Ready(ctx, c.Server(), number)
		return err
	}
}

func (c *cluster) reaches(from, to int) probe {
	return func(ctx context.Context) error {
		return c.spec.Broker.Recipe.Clustering.Reaches(ctx, c.Server(), from, to)
	}
}

// timed repeats a probe until it succeeds, and returns how long the last try took.
func timed(ctx context.Context, p probe) (took time.Duration, err error) {
	err = repeat(ctx, formLimit, func(ctx context.Context) error {
		defer func(began time.Time) { took = time.Since(began) }(time.Now())
		return p(ctx)
	})
	return took, err
}

// silent returns an error if a probe, which took so long when it worked, still succeeds.
func silent(ctx context.Context, took time.Duration, p probe) error {
	attempt, cancel := context.WithTimeout(ctx, max(minSilence, silenceFactor*took))
	defer cancel()
	if p(attempt) == nil {
		return errors.New("it still answers")
	}
	return ctx.Err()
}
