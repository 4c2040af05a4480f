package rabbitmq

import (
	"context"
	"errors"

	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/server"
)

// stranded counts a part's consumers that went down with their node. A quorum queue takes back what they
// held once its leader has lost that node, but goes on counting them until the node returns. One that the
// leader may still believe in is left out, so that no count passes while it holds messages.
func (s *session) stranded(ctx context.Context, part string) (n int64, err error) {
	for _, c := range snapshot(s, &s.exposed) {
		if !c.ended() || errors.Is(context.Cause(c.life), errEnded) || s.isUp(c.node) || *c.part.Load() != part {
			continue
		}
		leader, err := s.leaderOf(ctx, part)
		if err != nil {
			return 0, err
		}
		switch err := server.Reaches(ctx, s.server, leader, c.node); {
		case errors.Is(err, server.ErrNoAnswer):
			n += max(1, int64(len(c.tags)))
		case err != nil:
			return 0, err
		}
	}
	return n, nil
}
