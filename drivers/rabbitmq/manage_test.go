package rabbitmq_test

import (
	"sync"
	"sync/atomic"
	"testing"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/manage"
	"github.com/brokerlab/brokerlab/internal/tests/testkit"
)

// testVanishingQueue looks a queue up while it comes and goes. Every answer must be a yes or a no.
func testVanishingQueue(t *testing.T, srv drivers.Server) {
	api := testkit.Must(manage.New(srv, "vanishing"))(t)
	defer api.Close()
	testkit.Check(t, api.CreateVhost(t.Context()))

	var over, seen, missed atomic.Bool
	var lookers sync.WaitGroup
	defer lookers.Wait()
	defer over.Store(true)
	for range 2 {
		lookers.Go(func() {
			for !over.Load() {
				switch _, exists, err := api.Queue(t.Context(), "work"); {
				case err != nil:
					t.Error(err)
				case exists:
					seen.Store(true)
				default:
					missed.Store(true)
				}
			}
		})
	}
	const path = "/api/queues/{vhost}/work"
	for range 20 {
		for _, kind := range []string{"classic", "quorum"} {
			body := `{"durable": true, "arguments": {"x-queue-type": "` + kind + `"}}`
			testkit.Must(api.Call(t.Context(), drivers.Call{Method: "PUT", Path: path, Body: []byte(body)}))(t)
			testkit.Must(api.Call(t.Context(), drivers.Call{Method: "DELETE", Path: path}))(t)
		}
	}
	if !seen.Load() || !missed.Load() {
		t.Errorf("the queue was seen: %v, and missed: %v", seen.Load(), missed.Load())
	}
}
