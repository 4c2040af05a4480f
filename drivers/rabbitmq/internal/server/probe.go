package server

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/drivers"
)

func supports(t drivers.Topology) error {
	if len(t.Clusters) > 1 || len(t.Leaves) > 0 {
		return drivers.Unsupported("RabbitMQ has no gateways or leaf nodes: it joins brokers by federation or shovels, which are other things.")
	}
	return nil
}

// dial opens a connection that is closed when the context ends, so that a hung node holds nobody up.
func dial(ctx context.Context, e Endpoint) (*amqp.Connection, error) {
	scheme := "amqp://"
	if e.TLS != nil {
		scheme = "amqps://"
	}
	return amqp.DialConfig(scheme+e.AMQP, amqp.Config{
		SASL:            []amqp.Authentication{&amqp.PlainAuth{Username: e.User, Password: e.Password}},
		Vhost:           e.Vhost,
		TLSClientConfig: e.TLS,
		Dial: func(network, addr string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, network, addr)
			if err == nil {
				context.AfterFunc(ctx, func() { _ = conn.Close() }) // it may be closed already
			}
			return conn, err
		},
	})
}

// ready shakes hands over AMQP, whose listener opens after those of the plugins, and tries the HTTP API.
func ready(ctx context.Context, s drivers.Server, node int) (string, error) {
	e, err := EndpointOf(s, node)
	if err != nil {
		return "", err
	}
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	conn, err := dial(ctx, e)
	if err != nil {
		return "", fmt.Errorf("AMQP at %s: %w", e.AMQP, err)
	}
	version, _ := conn.Properties["version"].(string)
	// Beside a paused peer this would hang. A cluster is shown to work by formed.
	if s.Attached == nil && len(s.Nodes.Up()) <= 1 {
		err = routesReplies(conn)
	}
	// A blocked connection would not answer a close. The launcher reports the alarm, from the log.
	if !errors.Is(err, errBlocked) {
		if err := errors.Join(err, conn.Close()); err != nil {
			return "", err
		}
	}
	if s.Attached == nil {
		if err := inService(ctx, e); err != nil {
			return "", err
		}
	}
	var user struct{ Name string }
	return version, get(ctx, e, "/api/whoami", &user)
}

// inService asks a node whether its boot has ended, which it can say from 4.1 on. Until then it takes its own queues
// for dead, so a delete leaves the queue's process running, and cancels none of its consumers.
func inService(ctx context.Context, e Endpoint) error {
	err := get(ctx, e, "/api/health/checks/is-in-service", &struct{}{})
	if bad, ok := errors.AsType[*badStatus](err); ok && bad.code != http.StatusServiceUnavailable {
		return nil
	}
	return err
}

// replyPatience is how long one try waits for a reply that may have been dropped.
const replyPatience = 250 * time.Millisecond

var errBlocked = errors.New("an alarm blocks publishers")

// routesReplies shows that the boot has ended. A node takes connections a moment before it counts itself
// as running, and until then 3.12 and 3.13 drop direct replies without a word.
func routesReplies(conn *amqp.Connection) error {
	const replyTo = "amq.rabbitmq.reply-to"
	const autoAck, exclusive, noLocal, noWait, mandatory, immediate = true, false, false, false, true, false
	blocked := conn.NotifyBlocked(make(chan amqp.Blocking, 2))
	ch, err := conn.Channel()
	if err != nil {
		return err
	}
	returns := ch.NotifyReturn(make(chan amqp.Return, 2))
	replies, err := ch.Consume(replyTo, "", autoAck, exclusive, noLocal, noWait, nil)
	if err != nil {
		return err
	}
	// A request that is returned shows the channel's reply address, with no queue declared.
	if err := ch.Publish("amq.direct", "nobody", mandatory, immediate, amqp.Publishing{ReplyTo: replyTo}); err != nil {
		return err
	}
	var patience <-chan time.Time
	for {
		select {
		case request := <-returns:
			if err := ch.Publish("", request.ReplyTo, !mandatory, immediate, amqp.Publishing{}); err != nil {
				return err
			}
			patience = time.After(replyPatience)
		case <-replies: // or the connection has closed, which closing it will say
			return nil
		case block := <-blocked:
			if block.Active {
				return errBlocked
			}
		case <-patience:
			return errors.New("the node does not route direct replies yet")
		}
	}
}

// get reads from the HTTP API. The API's client library takes no context.
func get(ctx context.Context, e Endpoint, path string, reply any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, e.Management+path, nil)
	if err != nil {
		return err
	}
	request.SetBasicAuth(e.User, e.Password)
	transport := &http.Transport{TLSClientConfig: e.TLS, DisableKeepAlives: true}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return fmt.Errorf("the HTTP API at %s: %w", e.Management, err)
	}
	defer response.Body.Close() //nolint:errcheck // only read
	if response.StatusCode != http.StatusOK {
		body, _ := io.ReadAll(io.LimitReader(response.Body, 1<<20)) // the status is the news
		return &badStatus{fmt.Sprintf("the HTTP API at %s answers %s with %s", e.Management, path, response.Status), response.StatusCode, body}
	}
	return json.NewDecoder(response.Body).Decode(reply)
}

type badStatus struct {
	text string
	code int
	body []byte
}

func (b *badStatus) Error() string { return b.text }

// ErrNoAnswer says that one node has lost its link to another.
var ErrNoAnswer = errors.New("no answer")

// Reaches has one node ask another for its memory use, which is a call over the Erlang link and is never cached.
func Reaches(ctx context.Context, s drivers.Server, from, to int) error {
	e, err := EndpointOf(s, from)
	if err != nil {
		return err
	}
	var reply struct{ Memory json.RawMessage }
	err = get(ctx, e, "/api/nodes/"+nameOf(to)+"/memory", &reply)
	if err == nil && (len(reply.Memory) == 0 || reply.Memory[0] != '{') {
		err = fmt.Errorf("node %d got %w from node %d", from, ErrNoAnswer, to)
	}
	return err
}

// formed declares a quorum queue on the first node, and has a message confirmed by it through every node.
func formed(ctx context.Context, s drivers.Server, _ drivers.Topology) error {
	queue, up := "probe-"+rand.Text(), s.Nodes.Up()
	for i, node := range up {
		if err := confirmThrough(ctx, s, node, queue, i == 0, i == len(up)-1); err != nil {
			return fmt.Errorf("node %d: %w", node, err)
		}
	}
	return nil
}

func confirmThrough(ctx context.Context, s drivers.Server, node int, queue string, declare, remove bool) (err error) {
	e, err := EndpointOf(s, node)
	if err != nil {
		return err
	}
	conn, err := dial(ctx, e)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, conn.Close()) }()
	ch, err := conn.Channel()
	if err != nil {
		return err
	}
	// On a node that formed a cluster of its own, the passive declare fails.
	open := ch.QueueDeclarePassive
	if declare {
		open = ch.QueueDeclare
	}
	const durable, autoDelete, exclusive, noWait = true, false, false, false
	if _, err := open(queue, durable, autoDelete, exclusive, noWait, amqp.Table{"x-queue-type": "quorum"}); err != nil {
		return err
	}
	if err := ch.Confirm(noWait); err != nil {
		return err
	}
	const mandatory, immediate = false, false
	confirm, err := ch.PublishWithDeferredConfirm("", queue, mandatory, immediate, amqp.Publishing{})
	if err != nil {
		return err
	}
	if acked, err := confirm.WaitContext(ctx); !acked {
		return errors.Join(errors.New("a quorum queue did not confirm a message"), err)
	}
	if remove {
		const ifUnused, ifEmpty = false, false
		_, err = ch.QueueDelete(queue, ifUnused, ifEmpty, noWait)
	}
	return err
}
