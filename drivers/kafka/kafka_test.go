package kafka

import (
	"testing"

	"go.uber.org/goleak"

	"github.com/brokerlab/brokerlab/drivers/drivertest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestContract(t *testing.T) { drivertest.Run(t, Broker()) }
