package main

import (
	"errors"
	"os"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

func openAMQP() (*amqp.Connection, *amqp.Channel, error) {
	conn, err := amqp.DialConfig(os.Getenv("AMQP_URL"), amqp.Config{Heartbeat: *heartbeat})
	if err != nil {
		return nil, nil, err
	}
	channel, err := conn.Channel()
	if err == nil {
		err = channel.Confirm(false)
	}
	return conn, channel, err
}

func confirmed(channel *amqp.Channel, queue string, m amqp.Publishing) error {
	confirm, err := channel.PublishWithDeferredConfirm("", queue, false, false, m)
	if err == nil && !confirm.Wait() {
		err = errors.New("the broker did not confirm it")
	}
	return err
}

func publisherAMQP() func([]byte) error {
	_, channel, err := openAMQP()
	check(err)
	return func(body []byte) error {
		headers := amqp.Table{"kind": "job", "x-limits": []any{int16(1), nil, amqp.Table{"a": true}}}
		return confirmed(channel, os.Getenv("QUEUE"), amqp.Publishing{Body: body, Headers: headers, ContentType: "text/base64"})
	}
}

func declareAMQP(channel *amqp.Channel, queue string) (err error) {
	declare := func(name string, arguments amqp.Table) {
		if err == nil {
			_, err = channel.QueueDeclare(name, true, false, false, false, arguments)
		}
	}
	if *limit > 0 {
		declare(queue, amqp.Table{"x-delivery-limit": int32(*limit - 1)})
	}
	if *retry != "" || *bad == "retry" {
		declare("jobs.retry", amqp.Table{"x-message-ttl": delay.Milliseconds(), "x-dead-letter-exchange": "", "x-dead-letter-routing-key": queue})
	}
	if *bad == "park" || *failure == "park" {
		declare("parked", nil)
	}
	return errors.Join(err, channel.Qos(*prefetch, 0, false))
}

func consumeAMQP() error {
	queue := os.Getenv("QUEUE")
	conn, channel, err := openAMQP()
	if err != nil {
		return err
	}
	defer func() { go conn.Close() }() // on a silent connection it would wait
	if err := declareAMQP(channel, queue); err != nil {
		return err
	}
	for range *extra {
		_, err := amqp.DialConfig(os.Getenv("AMQP_URL"), amqp.Config{Heartbeat: 5 * time.Second})
		check(err)
	}
	deliveries, err := channel.Consume(queue, "", *ack == "auto", false, false, false, nil)
	if err != nil {
		return err
	}
	for d := range deliveries {
		var failed error // of a publish, after which it must not ack
		m := message{body: d.Body, headers: d.Headers, retried: d.Headers["x-death"] != nil}
		m.reject, m.requeue = func() { _ = d.Reject(false) }, func() { _ = d.Reject(true) }
		m.ack = func() {
			if failed == nil {
				_ = d.Ack(false)
			}
		}
		m.publish = func(queue string, body []byte) {
			result := amqp.Publishing{Body: body, DeliveryMode: amqp.Persistent}
			if *transient {
				result.DeliveryMode = amqp.Transient
			}
			failed = confirmed(channel, queue, result)
		}
		m.later = func() {
			m.publish("jobs.retry", d.Body)
			m.ack()
		}
		if handle(m); failed != nil {
			return failed
		}
	}
	return errors.New("the subscription has ended")
}
