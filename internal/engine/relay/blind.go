package relay

import (
	"context"
	"io"
)

// Blind is an [Observer] that passes every byte on, and reads none.
type Blind struct{}

// FromClient copies.
func (Blind) FromClient(_ context.Context, from io.Reader, to io.Writer) error {
	// A buffer's own ReadFrom would not let the relay empty it between two reads.
	if _, err := io.Copy(struct{ io.Writer }{to}, from); err != nil {
		return err
	}
	return io.EOF
}

// FromBroker copies.
func (b Blind) FromBroker(ctx context.Context, from io.Reader, to io.Writer) error {
	return b.FromClient(ctx, from, to)
}

// Silent does nothing.
func (Blind) Silent(bool) {}

// Drops nothing.
func (Blind) Drops(bool) bool { return false }

// Ended does nothing.
func (Blind) Ended(error) {}
