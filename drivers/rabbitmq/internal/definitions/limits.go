package definitions

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/brokerlab/brokerlab/drivers/internal/jsonfile"
	"github.com/brokerlab/brokerlab/drivers/topology"
)

// The limits stand well above what one team keeps in a file.
const (
	maxVhosts   = 200
	maxObjects  = 5000   // queues, exchanges or policies of one vhost
	maxBindings = 50_000 // or parameters
)

var (
	errFullVhost  = fmt.Errorf("past the limit of %d queues, exchanges or policies, or of %d bindings or parameters", maxObjects, maxBindings)
	errManyVhosts = fmt.Errorf("there are more vhosts than the limit of %d", maxVhosts)
)

func fullVhost(name string) error {
	if name == "" {
		return fmt.Errorf("the vhost is %w", errFullVhost)
	}
	return fmt.Errorf("the vhost %q is %w", name, errFullVhost)
}

// count stops at the first entry that takes one file past a limit. It leaves other mistakes to the decoding proper.
func count(source topology.File) error {
	named := map[string]bool{}
	upTo := func(most int, loaded bool) jsonfile.Each {
		counts := map[string]int{}
		return func(item json.RawMessage) error {
			var entry Object
			_ = json.Unmarshal(item, &entry)
			if loaded && entry.Vhost != "" {
				named[entry.Vhost] = true
			}
			counts[entry.Vhost]++
			switch {
			case counts[entry.Vhost] > most:
				return fullVhost(entry.Vhost)
			case len(named) > maxVhosts:
				return errManyVhosts
			}
			return nil
		}
	}
	listed := 0
	err := jsonfile.Decode(source, &struct {
		Queues, Exchanges, Policies, Bindings, Parameters, Vhosts jsonfile.Each
		OperatorPolicies                                          jsonfile.Each `json:"operator_policies"`
	}{
		Queues: upTo(maxObjects, true), Exchanges: upTo(maxObjects, true), Policies: upTo(maxObjects, true), OperatorPolicies: upTo(maxObjects, true),
		Bindings: upTo(maxBindings, true), Parameters: upTo(maxBindings, false),
		Vhosts: func(json.RawMessage) error {
			listed++
			if listed > maxBindings { // an empty vhost does not count against maxVhosts
				return errManyVhosts
			}
			return nil
		},
	})
	if errors.Is(err, errFullVhost) || errors.Is(err, errManyVhosts) {
		return err
	}
	return nil
}

// checkLimits is for all the files that have been read so far.
func (r *reader) checkLimits() error {
	used := 0
	for name, v := range r.vhosts {
		if max(len(v.Queues), len(v.Exchanges), len(v.Policies)+len(v.OperatorPolicies)) > maxObjects || len(v.Bindings) > maxBindings {
			return fullVhost(name)
		}
		if !v.empty() {
			used++
		}
	}
	if used > maxVhosts {
		return errManyVhosts
	}
	return nil
}

func (v *Vhost) empty() bool {
	return len(v.Queues)+len(v.Exchanges)+len(v.Policies)+len(v.OperatorPolicies)+len(v.Bindings) == 0
}
