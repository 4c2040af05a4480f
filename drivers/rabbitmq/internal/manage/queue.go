package manage

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/wait"
)

// The API's statistics lag by seconds, so these calls turn them off. Neither counts as a use of the
// queue, as a passive declare does.

// Queue is the broker's record of a queue.
type Queue struct {
	Type      string         `json:"type"`
	Node      string         `json:"node"`    // that leads it, or holds its only copy
	Members   []string       `json:"members"` // of a quorum queue or a stream
	Arguments map[string]any `json:"arguments"`
}

// Queue looks a queue up.
func (c *Client) Queue(ctx context.Context, name string) (queue Queue, exists bool, err error) {
	exists, err = c.get(ctx, "/"+url.PathEscape(name)+"?disable_stats=true", &queue)
	return queue, exists, err
}

// Counts are a classic queue's own, at the time of the call.
type Counts struct{ Ready, Unacked int64 }

// Counts returns nil for a queue that is gone or down.
func (c *Client) Counts(ctx context.Context, name string) (counts *Counts, err error) {
	err = wait.Until(ctx, func() (bool, error) {
		// Up to 3.12 only the list has the counts. It leaves out a queue that it could not ask just then.
		var list []struct {
			Name    string `json:"name"`
			State   string `json:"state"`
			Ready   any    `json:"messages_ready"` // "" while the queue does not run
			Unacked any    `json:"messages_unacknowledged"`
		}
		if _, err := c.get(ctx, "?disable_stats=true&enable_queue_totals=true", &list); err != nil {
			return false, err
		}
		for _, q := range list {
			if q.Name != name {
				continue
			}
			ready, hasReady := q.Ready.(float64)
			if unacked, hasUnacked := q.Unacked.(float64); hasReady && hasUnacked {
				counts = &Counts{Ready: int64(ready), Unacked: int64(unacked)}
			}
			if counts != nil || q.State == "down" || q.State == "stopped" {
				return true, nil
			}
		}
		_, exists, err := c.Queue(ctx, name)
		return !exists, err
	})
	return counts, err
}

// getTries bounds asking again after a 500, which is the API's answer when a queue goes in mid-request.
const getTries = 3

// get reads from under the vhost's queues. The question is the lab's, so no answer is a Refusal.
func (c *Client) get(ctx context.Context, path string, into any) (found bool, err error) {
	for try := 1; ; try++ {
		body, err := c.Call(ctx, drivers.Call{Method: http.MethodGet, Path: "/api/queues/{vhost}" + path})
		switch refused, isRefusal := errors.AsType[*drivers.Refusal](err); {
		case err == nil:
			return true, json.Unmarshal(body, into)
		case !isRefusal:
			return false, err
		case refused.Code == "404":
			return false, nil
		case refused.Code != "500" || try == getTries:
			return false, fmt.Errorf("asking the HTTP API about queues: %s", refused.Error())
		}
	}
}
