package rabbitmq_test

import (
	"testing"

	"github.com/brokerlab/brokerlab/drivers/drivertest"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq"
)

func TestContract(t *testing.T) { drivertest.Run(t, rabbitmq.Broker()) }
