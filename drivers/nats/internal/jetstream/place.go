package jetstream

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/drivers/nats/internal/server"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
)

func (s *session) launchedCluster() bool { return s.Clustered() && !s.Attached() }

// placement pins a stream to a node, which is tagged with its name.
func placement(node int) settings {
	return settings{"tags": []string{fmt.Sprintf("node%d", node)}}
}

// place moves the leaders of a replicated queue, its stream's and its consumers', to the queue's node.
func (s *session) place(ctx context.Context, q *queue) error {
	if q.Node == 0 || q.Replicas <= 1 || !s.launchedCluster() {
		return nil
	}
	if err := s.elect(ctx, "STREAM", q.stream, q.Node); err != nil {
		return err
	}
	for _, c := range q.cursors {
		if err := s.elect(ctx, "CONSUMER", c.String(), q.Node); err != nil {
			return err
		}
	}
	return nil
}

// elect has leaders step down until the node leads. Servers before 2.11 cannot be told a successor.
func (s *session) elect(ctx context.Context, kind, name string, node int) error {
	s.Evidence.Call(wire.APIPrefix+kind+".LEADER.STEPDOWN."+name, fmt.Sprintf("until node %d leads", node))
	var last error
	err := wire.Poll(ctx, func() (bool, error) {
		ctx, cancel := context.WithTimeout(ctx, time.Second) // a group between leaders does not answer
		defer cancel()
		var info struct{ Cluster group }
		if last = s.API(ctx, kind+".INFO."+name, nil, &info); last != nil || info.Cluster.Leader == "" {
			return false, nil //nolint:nilerr // asked again
		}
		if server.NodeOf(info.Cluster.Leader) == node {
			return true, nil
		}
		last = s.API(ctx, kind+".LEADER.STEPDOWN."+name, nil, nil)
		return false, nil
	})
	if err != nil {
		return fmt.Errorf("move the leader of %s to node %d: %w (last answer: %v)", name, node, err, last) //nolint:errorlint // not the step's refusal
	}
	return nil
}

// checkSteady returns an error unless every replica that is up follows the leader. A leader that was
// paused or cut off goes on answering, with what it had then, until it learns of its successor.
func (s *session) checkSteady(g group) error {
	const lease = 3 * time.Second // followers wait at least 4 s before they elect another
	for _, replica := range g.Replicas {
		if slices.Contains(s.Up(), server.NodeOf(replica.Name)) && (g.Leader == "" || !replica.Current || replica.Active > lease) {
			return fmt.Errorf("%s has not caught up with the stream's leader", replica.Name)
		}
	}
	return nil
}

// Leader returns the node that leads the queue's stream.
func (s *session) Leader(ctx context.Context, queue string) (int, error) {
	info, err := s.streamInfo(ctx, s.streamOf(queue))
	if err != nil {
		return 0, err
	}
	if !s.launchedCluster() {
		return 1, nil
	}
	if node := server.NodeOf(info.Cluster.Leader); node > 0 {
		return node, nil
	}
	return 0, errors.New("the stream has no leader")
}
