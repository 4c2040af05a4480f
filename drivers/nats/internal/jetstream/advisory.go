package jetstream

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
)

const (
	deadLetterRecipe = "a subscriber to the max-deliveries and terminated advisories copies each message that they name into the dead-letter stream"
	// advisories takes every kind, as one subscription keeps them in order.
	advisories = "$JS.EVENT.ADVISORY.CONSUMER.>"
)

// listen returns the connection that takes advisories, and dials it if need be.
func (s *session) listen(ctx context.Context) (*wire.Conn, error) {
	s.mu.Lock()
	conn := s.advisories
	s.mu.Unlock()
	if conn != nil && !conn.IsClosed() {
		return conn, nil
	}
	fresh, err := s.Dial(ctx, "advisories", "", 0)
	if err != nil {
		return nil, err
	}
	if _, err = fresh.Subscribe(advisories, s.onAdvisory); err == nil {
		err = fresh.Flush(ctx)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil || s.advisories != conn {
		fresh.Reset()
	} else {
		s.advisories = fresh
	}
	return s.advisories, err
}

// catchUpOnAdvisories returns when those that the server has sent of a consumer have been acted on.
func (s *session) catchUpOnAdvisories(ctx context.Context, c *cursor) error {
	if !c.advised {
		return nil
	}
	conn, err := s.listen(ctx)
	if err != nil {
		return err
	}
	return s.catchUp(ctx, c, conn)
}

// onAdvisory takes a message that the server has given up on out of the ledger, and dead-letters it.
func (s *session) onAdvisory(m *nats.Msg) {
	var advisory struct {
		Type, Stream, Consumer string
		Seq                    uint64 `json:"stream_seq"`
	}
	if json.Unmarshal(m.Data, &advisory) != nil {
		return
	}
	c := s.cursor(cursorID{advisory.Stream, advisory.Consumer})
	reason := strings.TrimPrefix(advisory.Type, "io.nats.jetstream.advisory.v1.")
	if c == nil || reason != "max_deliver" && reason != "terminated" {
		return
	}
	c.mu.Lock()
	to := c.deadLetter
	c.mu.Unlock()
	if to != "" {
		s.Evidence.Call("SUB", m.Subject)
		if err := s.deadLetter(c, to, advisory.Seq, reason); err != nil && s.Plan.Faults {
			s.Evidence.Note("The dead-letter recipe failed to copy a message while a node was down.")
		} else if err != nil {
			s.mu.Lock()
			s.trouble = fmt.Errorf("dead-letter recipe: %s", err.Error())
			s.mu.Unlock()
		}
	}
	if reason == "max_deliver" {
		c.trail.ended(advisory.Seq, outOfDeliveries)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.unacked, advisory.Seq)
	c.changes++
}

func (s *session) deadLetter(c *cursor, to string, seq uint64, reason string) error {
	original, err := s.next(s.ctx, c.stream, seq, ">")
	if err != nil && !missing(err) {
		return err
	}
	if original == nil || original.seq != seq {
		s.Evidence.Note("An advisory named a message that its stream no longer had, so the recipe had nothing to copy.")
		return nil
	}
	conn, err := s.Shared(s.ctx, 0)
	if err != nil {
		return err
	}
	letter := wire.Copy(&original.Msg, wire.DeadSubject(to, wire.Decode(&original.Msg).Topic))
	for name := range letter.Header {
		if strings.HasPrefix(name, "Nats-") { // orders to the first stream, such as an id or a TTL
			letter.Header.Del(name)
		}
	}
	letter.Header.Set(wire.DiedInHeader, c.queue)
	letter.Header.Set(wire.ReasonHeader, reason)
	outcome, err := s.store(conn, letter)
	if outcome.Refusal != nil {
		s.Evidence.Note(fmt.Sprintf("The server refused a dead letter for %s: %v.", to, outcome.Refusal))
	}
	return err
}
