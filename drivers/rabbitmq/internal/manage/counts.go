package manage

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/wait"
)

// Counts is [Client.Queue] for a caller that reads a classic queue's counts. Up to 3.12 the API gives
// them only in the list of all queues, which leaves out one that it could not ask just then.
func (c *Client) Counts(ctx context.Context, name string) (queue Queue, exists bool, err error) {
	err = wait.Until(ctx, func() (_ bool, err error) {
		queue, exists, err = c.Queue(ctx, name)
		if err != nil || !exists || queue.State == "down" || queue.Total != nil {
			return true, err
		}
		return c.listed(ctx, name, &queue)
	})
	return queue, exists, err
}

// listed reads a queue from the list, and reports whether it was there with its counts.
func (c *Client) listed(ctx context.Context, name string, queue *Queue) (bool, error) {
	body, err := c.Call(ctx, drivers.Call{Method: http.MethodGet, Path: "/api/queues/{vhost}?disable_stats=true&enable_queue_totals=true"})
	if err != nil {
		return false, fmt.Errorf("listing the queues: %s", err.Error()) // not a refusal of the scenario's
	}
	var entries []json.RawMessage
	if err := json.Unmarshal(body, &entries); err != nil {
		return false, fmt.Errorf("reading the list of queues: %w", err)
	}
	for _, entry := range entries {
		var found struct {
			Name string `json:"name"`
			Queue
		}
		// A queue that is down has "" for its counts, and the next round will say so.
		if json.Unmarshal(entry, &found) == nil && found.Name == name {
			*queue = found.Queue
			return queue.Total != nil, nil
		}
	}
	return false, nil
}
