package rabbitmq

import (
	"context"
	"errors"
	"fmt"
	"slices"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/line"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/link"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/server"
)

// pick turns node 0 into the first node that is up. An attached server has node 0 alone.
func (s *session) pick(node int) int {
	if node == 0 && s.server.Nodes != nil {
		if up := s.server.Nodes.Up(); len(up) > 0 {
			return up[0]
		}
	}
	return node
}

func (s *session) isUp(node int) bool {
	return s.server.Nodes == nil || slices.Contains(s.server.Nodes.Up(), node)
}

// clustered reports whether a queue and its consumer may be on different nodes.
func (s *session) clustered() bool {
	return s.server.Attached != nil || s.cell.Plan.Topology.Size() > 1
}

// dial opens an AMQP connection that ends with the session at the latest.
func (s *session) dial(ctx context.Context, node int) (*link.Conn, error) {
	to, err := server.EndpointOf(s.server, node)
	if err != nil {
		return nil, err
	}
	c, err := link.Dial(ctx, to, s.vhost)
	if err != nil {
		return nil, connectionError("the AMQP port", to.AMQP, err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.life.Err() != nil {
		c.Reset()
		return nil, errClosed
	}
	s.links = append(slices.DeleteFunc(s.links, (*link.Conn).Closed), c)
	return c, nil
}

// dialStream is dial for the stream protocol.
func (s *session) dialStream(ctx context.Context, node int) (*line.Line, error) {
	to, err := server.EndpointOf(s.server, node)
	if err != nil {
		return nil, err
	}
	l, err := line.Dial(ctx, to, s.vhost)
	if err != nil {
		return nil, connectionError("the stream plugin's port", to.Stream, err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.life.Err() != nil {
		l.Cut()
		return nil, errClosed
	}
	s.lines = append(slices.DeleteFunc(s.lines, isCut), l)
	return l, nil
}

func isCut(l *line.Line) bool { return l.Life().Err() != nil }

// connectionError hides the error's type: a broker that turns the lab away has refused nothing that a
// scenario asked.
func connectionError(port, addr string, err error) error {
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return fmt.Errorf("connecting to %s, %s: %s", port, addr, err.Error())
}

// admin returns the connection for declares and counts on a node.
func (s *session) admin(ctx context.Context, node int) (*link.Conn, error) {
	return cached(ctx, s, s.admins, node, (*link.Conn).Closed, s.dial)
}

// probe returns the stream connection for the lab's own reads on a node.
func (s *session) probe(ctx context.Context, node int) (*line.Line, error) {
	return cached(ctx, s, s.probes, node, isCut, s.dialStream)
}

func cached[T any](ctx context.Context, s *session, byNode map[int]*T, node int, ended func(*T) bool,
	dial func(context.Context, int) (*T, error),
) (*T, error) {
	node = s.pick(node)
	s.mu.Lock()
	conn := byNode[node]
	s.mu.Unlock()
	if conn != nil && !ended(conn) {
		return conn, nil
	}
	conn, err := dial(ctx, node)
	if err == nil {
		s.mu.Lock()
		byNode[node] = conn
		s.mu.Unlock()
	}
	return conn, err
}

// ask makes a request on a given connection, or if that is nil on the node's admin connection.
func ask[T any](ctx context.Context, s *session, on *link.Conn, node int, request func(*amqp.Channel) (T, error)) (result T, err error) {
	if on == nil {
		if on, err = s.admin(ctx, node); err != nil {
			return result, err
		}
		defer func() {
			if ctx.Err() != nil && err != nil {
				on.Reset() // or the next request would wait behind this one
			}
		}()
	}
	result, err = link.Try(ctx, on, request)
	return result, s.explain(err)
}

// tell is ask for requests without a result.
func (s *session) tell(ctx context.Context, on *link.Conn, node int, request func(*amqp.Channel) error) error {
	_, err := ask(ctx, s, on, node, func(ch *amqp.Channel) (struct{}, error) { return struct{}{}, request(ch) })
	return err
}
