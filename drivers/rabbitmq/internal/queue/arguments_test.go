package queue

import (
	"strings"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/vhost"
)

type notebook struct {
	drivers.Recorder
	notes strings.Builder
}

func (n *notebook) Note(text string) { n.notes.WriteString(text) }

func TestAckTimeoutIsWhatEachVersionHas(t *testing.T) {
	for _, c := range []struct {
		version, target string
		sent            bool
		note            string
	}{
		{"3.10.8", QuorumTarget, false, "the node's consumer_timeout"},
		{"4.2.5", ClassicTarget, true, "once a minute"},
		{"4.2.5", QuorumTarget, true, "once a minute"},
		{"4.3.0-rc.1", ClassicTarget, false, "only a quorum queue"},
		{"4.3.5", ClassicTarget, false, "only a quorum queue"},
		{"4.3.5", QuorumTarget, true, "cancels the consumer"},
	} {
		var evidence notebook
		v := &vhost.Vhost{Server: drivers.Server{Version: c.version}, Target: c.target, Evidence: &evidence}
		_, sent := argumentsOf(v, drivers.Queue{Name: "work", AckTimeout: time.Second})["x-consumer-timeout"]
		if note := evidence.notes.String(); sent != c.sent || !strings.Contains(note, c.note) {
			t.Errorf("%s on %s: sent is %v, with the note %q", c.target, c.version, sent, note)
		}
	}
}
