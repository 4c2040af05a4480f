package wire

import (
	"context"
	"errors"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/server"
)

// Inboxes takes replies, acks and the lab's barriers, so every user may use it.
const Inboxes = nats.InboxPrefix + ">"

// NoteUser serves a user step. The user has been in the server's configuration from its start.
func (a *Account) NoteUser(user drivers.User, permissions server.Permissions) error {
	if a.Attached() {
		return drivers.Skipped("Users are part of the server's configuration, which the lab cannot change on an attached server.")
	}
	a.Evidence.Call("permissions of "+user.Name, string(JSON(permissions)))
	return nil
}

// Permitted does something on the connection, and returns the server's objection if the user may not. That
// comes as an error of the whole connection, which stays open, so a user's calls take turns and each flushes.
func (c *Conn) Permitted(ctx context.Context, do func() error) error {
	if c.user == "" {
		return do()
	}
	c.turn.Lock()
	defer c.turn.Unlock()
	before := c.LastError()
	if err := do(); err != nil {
		return err
	}
	if err := c.Flush(ctx); err != nil {
		return err
	}
	if after := c.LastError(); after != before && errors.Is(after, nats.ErrPermissionViolation) { //nolint:errorlint // each is a new value
		return &drivers.Refusal{Code: "-ERR", Words: strings.TrimPrefix(after.Error(), nats.ErrPermissionViolation.Error()+": ")}
	}
	return nil
}

// Ask makes a request. One that the user may not make would never be answered, and is refused instead.
func (c *Conn) Ask(ctx context.Context, m *nats.Msg) (*nats.Msg, error) {
	if c.user == "" {
		return c.RequestMsgWithContext(ctx, m)
	}
	answers, err := c.SubscribeSync(nats.NewInbox())
	if err != nil {
		return nil, err
	}
	defer answers.Unsubscribe() //nolint:errcheck // fails only when the connection is gone
	m.Reply = answers.Subject
	if err := c.Permitted(ctx, func() error { return c.PublishMsg(m) }); err != nil {
		return nil, err
	}
	return answers.NextMsgWithContext(ctx)
}
