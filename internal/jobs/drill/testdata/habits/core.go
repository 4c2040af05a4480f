package main

import (
	"os"
	"time"

	"github.com/nats-io/nats.go"
)

// consumeCore needs -ack auto, as there is nothing to answer.
func consumeCore() error {
	conn, err := nats.Connect(os.Getenv("NATS_URL"), nats.NoReconnect(), nats.PingInterval(*heartbeat))
	if err != nil {
		return err
	}
	defer conn.Close()
	sub, err := conn.QueueSubscribeSync(os.Getenv("SUBJECT"), os.Getenv("QUEUE"))
	for err == nil {
		var d *nats.Msg
		if d, err = sub.NextMsg(time.Hour); err == nil {
			handle(message{body: d.Data})
		}
	}
	return err
}
