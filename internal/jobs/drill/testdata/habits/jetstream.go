package main

import (
	"context"
	"os"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

func openJetStream(closed nats.ConnHandler) (jetstream.JetStream, error) {
	conn, err := nats.Connect(os.Getenv("NATS_URL"), nats.NoReconnect(), nats.PingInterval(*heartbeat), nats.ClosedHandler(closed))
	if err != nil {
		return nil, err
	}
	if *domain != "" {
		return jetstream.NewWithDomain(conn, *domain)
	}
	return jetstream.New(conn)
}

func publisherJetStream() func([]byte) error {
	js, err := openJetStream(nil)
	check(err)
	return func(body []byte) error {
		_, err := js.PublishMsg(context.Background(), &nats.Msg{Subject: os.Getenv("SUBJECT"), Data: body, Header: nats.Header{"kind": {"job"}}})
		return err
	}
}

func declareJetStream(ctx context.Context, js jetstream.JetStream) (jetstream.Consumer, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	stream, name := os.Getenv("STREAM"), os.Getenv("CONSUMER")
	if *bad == "park" || *failure == "park" {
		if _, err := js.CreateStream(ctx, jetstream.StreamConfig{Name: "parked", Subjects: []string{"parked"}}); err != nil {
			return nil, err
		}
	}
	if *update {
		return updateJetStream(ctx, js, stream, name)
	}
	if *ackWait == 0 {
		return js.Consumer(ctx, stream, name)
	}
	config := jetstream.ConsumerConfig{Durable: name, AckWait: *ackWait, MaxDeliver: *limit}
	if *ack == "auto" {
		config = jetstream.ConsumerConfig{Durable: name, AckPolicy: jetstream.AckNonePolicy}
	} else if *ackAll {
		config.AckPolicy = jetstream.AckAllPolicy
	}
	return js.CreateOrUpdateConsumer(ctx, stream, config)
}

func updateJetStream(ctx context.Context, js jetstream.JetStream, streamName, name string) (jetstream.Consumer, error) {
	stream, err := js.Stream(ctx, streamName)
	if err != nil {
		return nil, err
	}
	streamConfig := stream.CachedInfo().Config
	streamConfig.MaxAge = time.Hour
	if stream, err = js.UpdateStream(ctx, streamConfig); err != nil {
		return nil, err
	}
	consumer, err := stream.Consumer(ctx, name)
	if err != nil {
		return nil, err
	}
	config := consumer.CachedInfo().Config
	config.MaxAckPending = 50
	return stream.UpdateConsumer(ctx, config)
}

func consumeJetStream() error {
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	js, err := openJetStream(func(*nats.Conn) { cancel(nats.ErrConnectionClosed) })
	if err != nil {
		return err
	}
	defer js.Conn().Close()
	for range *extra {
		_, _ = nats.Connect(os.Getenv("NATS_URL"), nats.NoReconnect()) // the relay may turn it away
	}
	consumer, err := declareJetStream(ctx, js)
	if err != nil {
		return err
	}
	messages, err := consumer.Messages(jetstream.PullMaxMessages(*prefetch), jetstream.PullExpiry(5*time.Second))
	if err != nil {
		return err
	}
	defer messages.Stop()
	defer context.AfterFunc(ctx, messages.Stop)()
	for {
		d, err := messages.Next()
		if err != nil {
			return err
		}
		meta, err := d.Metadata()
		check(err)
		m := message{body: d.Data(), headers: map[string]any{}, retried: meta.NumDelivered > 1}
		for name, values := range d.Headers() {
			m.headers[name] = values[0]
		}
		m.ack, m.reject, m.requeue = func() { _ = d.Ack() }, func() { _ = d.Term() }, func() { _ = d.Nak() }
		m.later = func() { _ = d.NakWithDelay(*delay) }
		m.publish = func(subject string, body []byte) { _ = js.Conn().Publish(subject, body) }
		handle(m)
	}
}
