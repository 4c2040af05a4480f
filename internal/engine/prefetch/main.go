// Command prefetch gets the default RabbitMQ. It is a small part of the lab, so a first make compare runs it
// while the rest is still compiling.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/brokerlab/brokerlab/drivers/rabbitmq"
	"github.com/brokerlab/brokerlab/internal/engine/launch"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// The run that follows meets any trouble again, and explains it.
	_ = launch.Fetch(ctx, rabbitmq.Broker(), func(line string) { fmt.Fprintln(os.Stderr, line) })
}
