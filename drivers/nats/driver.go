package nats

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/core"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/layout"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/server"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
)

// driver hands each call to its target's package.
type driver struct{}

func checkNative(target, step string, native drivers.Native) error {
	if target == coreTarget {
		return core.CheckNative(step, native)
	}
	return jetstream.CheckNative(step, native)
}

func (driver) Supports(cell drivers.Cell) error {
	if cell.Target == coreTarget && len(cell.Plan.Loads) > 0 {
		return drivers.Unsupported("Streams and consumers are JetStream's; core NATS has nothing to load.")
	}
	if cell.Target == coreTarget && (cell.Plan.Probe != "" || slices.Contains(cell.Plan.Words, "export")) {
		return drivers.Skipped("Core NATS has no streams or consumers to probe or export.")
	}
	if cell.Target == coreTarget {
		return core.Supports(cell.Plan)
	}
	return jetstream.Supports(cell.Plan)
}

func (driver) Open(ctx context.Context, on drivers.Server, cell drivers.Cell, evidence drivers.Recorder) (drivers.Session, error) {
	if cell.Target == coreTarget {
		return core.Open(ctx, on, cell, evidence)
	}
	return jetstream.Open(ctx, on, cell, evidence)
}

func accountOf(cell drivers.Cell) server.Account {
	account, permit := server.Account{Users: map[string]server.Permissions{}}, layout.Permissions
	if cell.Target == coreTarget {
		account.Mappings, account.Hidden, permit = core.Mappings(cell.Plan), wire.OwnSubjects, core.Permissions
	}
	for _, user := range cell.Plan.Users {
		account.Users[user.Name] = permit(cell.Plan, user)
	}
	return account
}

var (
	// beyondAccount matches the system's subjects, JetStream's for operators, and those of other domains.
	beyondAccount = regexp.MustCompile(`^\$SYS\.|^\$JS\.API\.(SERVER|META|ACCOUNT)\.|^\$JS\.[^.]+\.API\.`)
	// ownAccount matches those among them that the server answers for the asking account alone.
	ownAccount = regexp.MustCompile(`^\$SYS\.REQ\.(ACCOUNT\.PING\.(CONNZ|STATZ)|SERVER\.PING\.CONNZ|USER\.INFO)$`)
)

func checkCall(call drivers.Call) error {
	switch {
	case call.Method != "" || call.Path != "":
		return errors.New("a NATS call takes subject and body, not method or path")
	case call.Subject == "":
		return errors.New("a NATS call needs a subject, such as $JS.API.STREAM.INFO.orders")
	case strings.ContainsAny(call.Subject, " \t\r\n"):
		return fmt.Errorf("subject %q has white space in it", call.Subject)
	case beyondAccount.MatchString(call.Subject) && !ownAccount.MatchString(call.Subject):
		return fmt.Errorf("subject %q reaches outside the cell's account", call.Subject)
	}
	return nil
}
