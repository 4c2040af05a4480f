package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/brokerlab/brokerlab/drivers"
)

// sourcesOf gives, for each release series, the earlier ones that can be upgraded to it.
var sourcesOf = map[string][]string{
	"3.11": {"3.10"}, "3.12": {"3.11"}, "3.13": {"3.12"},
	"4.0": {"3.13"}, "4.1": {"3.13", "4.0"}, "4.2": {"3.13", "4.0", "4.1"}, "4.3": {"4.2"},
}

func checkUpgrade(from, to string) error {
	sources, known := sourcesOf[seriesOf(to)]
	if !known || seriesOf(from) == seriesOf(to) || slices.Contains(sources, seriesOf(from)) {
		return nil
	}
	return drivers.Skipped(fmt.Sprintf("RabbitMQ does not support an upgrade from %s to %s, only from %s.", from, to, strings.Join(sources, ", ")))
}

func seriesOf(version string) string {
	v, err := semver.NewVersion(version)
	if err != nil {
		return version
	}
	return fmt.Sprintf("%d.%d", v.Major(), v.Minor())
}

// caughtUp asks each node, as operators are told to, whether stopping it would cost a queue its majority.
func caughtUp(ctx context.Context, s drivers.Server) error {
	for _, node := range s.Nodes.Up() {
		e, err := EndpointOf(s, node)
		if err != nil {
			return err
		}
		var check struct {
			Queues []struct {
				Name  string
				Vhost string `json:"virtual_host"`
			}
		}
		err = get(ctx, e, "/api/health/checks/node-is-quorum-critical", &check)
		if failed, ok := errors.AsType[*badStatus](err); ok && json.Unmarshal(failed.body, &check) == nil && len(check.Queues) > 0 {
			err = nil
		}
		if err != nil {
			return err
		}
		for _, q := range check.Queues {
			var state struct{ Members []string }
			// What is no queue, such as the metadata store, has no page and a member on every node.
			err := get(ctx, e, "/api/queues/"+url.PathEscape(q.Vhost)+"/"+url.PathEscape(q.Name), &state)
			if len(state.Members) > 2 || err != nil && len(s.Nodes.Up()) > 2 { // with fewer, each member is always critical
				return fmt.Errorf("%s would lose its majority without node %d", q.Name, node)
			}
		}
	}
	return nil
}
