package consume

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/nats-io/nats.go"

	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/jsapi"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
)

const (
	deadLetterRecipe = "a subscriber to the max-deliveries and terminated advisories copies each message that they name into the dead-letter stream"
	// advisorySubjects takes every kind, as one subscription keeps them in order.
	advisorySubjects = "$JS.EVENT.ADVISORY.CONSUMER.>"
)

// advisories hears of the messages that the server gives up on, and runs the dead-letter recipe for them.
type advisories struct {
	account  *wire.Account
	js       *jsapi.Client
	cursorOf func(jsapi.ConsumerID) *Cursor
	conn     kit.Conns[int, *wire.Conn] // one, on any node
	failure  atomic.Pointer[error]      // of the recipe
}

func newAdvisories(account *wire.Account, js *jsapi.Client, cursorOf func(jsapi.ConsumerID) *Cursor) *advisories {
	a := &advisories{account: account, js: js, cursorOf: cursorOf}
	a.conn.Dial, a.conn.Ended, a.conn.Close = a.dial, (*wire.Conn).IsClosed, (*wire.Conn).Reset
	return a
}

// listen returns the connection that takes advisories, and dials it if need be.
func (a *advisories) listen(ctx context.Context) (*wire.Conn, error) { return a.conn.Get(ctx, 0) }

func (a *advisories) dial(ctx context.Context, node int) (*wire.Conn, error) {
	conn, err := a.account.Dial(ctx, "advisories", "", node)
	if err != nil {
		return nil, err
	}
	if _, err = conn.Subscribe(advisorySubjects, a.onAdvisory); err == nil {
		err = conn.Flush(ctx)
	}
	if err != nil {
		conn.Reset()
		return nil, err
	}
	return conn, nil
}

// catchUp returns when the advisories that the server has sent about a consumer have been acted on.
func (a *advisories) catchUp(ctx context.Context, c *Cursor) error {
	if !c.needsAdvisories {
		return nil
	}
	conn, err := a.listen(ctx)
	if err != nil {
		return err
	}
	return c.catchUp(ctx, conn)
}

// onAdvisory takes a message that the server has given up on out of the ledger, and dead-letters it.
func (a *advisories) onAdvisory(m *nats.Msg) {
	var advisory jsapi.Advisory
	if json.Unmarshal(m.Data, &advisory) != nil {
		return
	}
	c := a.cursorOf(advisory.ConsumerID())
	reason := strings.TrimPrefix(advisory.Type, "io.nats.jetstream.advisory.v1.")
	if c == nil || reason != "max_deliver" && reason != "terminated" {
		return
	}
	c.mu.Lock()
	to := c.deadLetter
	c.mu.Unlock()
	if to != "" {
		a.account.Evidence.Call("SUB", m.Subject)
		if err := a.deadLetter(c, to, advisory.Seq, reason); err != nil && a.account.Plan.Faults {
			a.account.Evidence.Note("The dead-letter recipe failed to copy a message while a node was down.")
		} else if err != nil {
			a.failure.Store(new(fmt.Errorf("dead-letter recipe: %s", err.Error())))
		}
	}
	if reason == "max_deliver" {
		c.log.Ended(advisory.Seq, outOfDeliveries)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.unacked, advisory.Seq)
	c.changes++
}

func (a *advisories) deadLetter(c *Cursor, to string, seq uint64, reason string) error {
	original, err := a.js.MessageAt(a.account.Lifetime, c.Stream, seq)
	if err != nil && !jsapi.Missing(err) {
		return err
	}
	if original == nil {
		a.account.Evidence.Note("An advisory named a message that its stream no longer had, so the recipe had nothing to copy.")
		return nil
	}
	conn, err := a.account.Shared(a.account.Lifetime, 0)
	if err != nil {
		return err
	}
	letter := wire.Copy(&original.Msg, wire.DeadSubject(to, wire.Decode(&original.Msg).Topic))
	for name := range letter.Header {
		if strings.HasPrefix(name, "Nats-") { // these were meant for the first stream, such as an id or a TTL
			letter.Header.Del(name)
		}
	}
	letter.Header.Set(wire.DiedInHeader, c.queue)
	letter.Header.Set(wire.ReasonHeader, reason)
	outcome, err := a.js.Publish(conn, letter)
	if outcome.Refusal != nil {
		a.account.Evidence.Note(fmt.Sprintf("The server refused a dead letter for %s: %v.", to, outcome.Refusal))
	}
	return err
}
