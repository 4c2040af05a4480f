package brokerlab_test

import (
	"context"
	"fmt"
	"log"

	"github.com/brokerlab/brokerlab"
	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats"
)

func ExampleRun() {
	report, err := brokerlab.Run(context.Background(), brokerlab.Options{
		Brokers:   []drivers.Broker{nats.Broker()},
		Scenarios: []string{"worker-crash"},
		Launcher:  "local",
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, cell := range report.Results {
		fmt.Println(cell.Target, cell.Verdict, "lost any:", cell.Facts["lost"] != 0)
	}
	fmt.Println("exit code", report.ExitCode())
	// Output:
	// nats-core as-expected lost any: true
	// nats-jetstream as-expected lost any: false
	// exit code 0
}
