package kit_test

import (
	"context"
	"errors"
	"testing"

	"go.uber.org/goleak"

	"github.com/brokerlab/brokerlab/drivers/kit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestAWaitEndsWithTheCauseOfEitherContext(t *testing.T) {
	life, end := context.WithCancelCause(t.Context())
	ctx, cancel := kit.Both(t.Context(), life)
	defer cancel()
	if got, err := kit.Await(ctx, func() (int, error) { return 7, nil }); got != 7 || err != nil {
		t.Errorf("got %d, %v", got, err)
	}

	cause := errors.New("the connection has ended")
	_, err := kit.Await(ctx, func() (int, error) {
		end(cause)
		<-t.Context().Done()
		return 0, nil
	})
	if !errors.Is(err, cause) {
		t.Errorf("Await gave %v", err)
	}
	if err := kit.Until(ctx, func() (bool, error) { return false, nil }); !errors.Is(err, cause) {
		t.Errorf("Until gave %v", err)
	}
}
