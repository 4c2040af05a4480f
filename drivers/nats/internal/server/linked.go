package server

import (
	"flag"
	"fmt"
	"os"

	natsserver "github.com/nats-io/nats-server/v2/server"

	"github.com/brokerlab/brokerlab/drivers"
)

// A server must be a process of its own to be killed, so the launcher runs the lab's binary again.
// Taking over in init lets any binary that holds this package serve, a test binary too.
func init() {
	if os.Getenv(drivers.LinkedEnv) != command {
		return
	}
	if err := serve(); err != nil {
		fmt.Fprintln(os.Stderr, command+":", err)
		os.Exit(1)
	}
	os.Exit(0)
}

func serve() error {
	flags := flag.NewFlagSet(command, flag.ContinueOnError)
	options, err := natsserver.ConfigureOptions(flags, os.Args[1:], natsserver.PrintServerAndExit, flags.PrintDefaults, natsserver.PrintTLSHelpAndDie)
	if err != nil {
		return err
	}
	s, err := natsserver.NewServer(options)
	if err != nil {
		return err
	}
	s.ConfigureLogger()
	s.Start()
	s.WaitForShutdown()
	return nil
}
