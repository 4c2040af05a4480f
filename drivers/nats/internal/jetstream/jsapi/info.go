package jsapi

import (
	"cmp"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
)

// ConsumerID names a JetStream consumer.
type ConsumerID struct{ Stream, Name string }

func (id ConsumerID) String() string { return id.Stream + "." + id.Name }

// PullPrefix begins the subject of a pull request, which ends with a [ConsumerID].
const PullPrefix = wire.APIPrefix + "CONSUMER.MSG.NEXT."

// Settings is a stream's or a consumer's configuration, or a pull request, in the API's JSON.
// Durations are nanoseconds.
type Settings = map[string]any

// What the driver reads of the API's answers.
type (
	// StreamInfo is a stream's configuration and state.
	StreamInfo struct {
		Config StreamConfig
		State  struct {
			Messages  int64
			FirstSeq  uint64 `json:"first_seq"`
			LastSeq   uint64 `json:"last_seq"`
			Consumers int    `json:"consumer_count"`
		}
		Cluster Group
		Mirror  *LinkInfo
		Sources []LinkInfo
	}

	// StreamConfig is the settings of a stream that bear on where messages go, and how long they stay.
	StreamConfig struct {
		Name                 string
		Subjects             []string
		Retention, Discard   string
		DiscardNewPerSubject bool          `json:"discard_new_per_subject"`
		AllowRollup          bool          `json:"allow_rollup_hdrs"`
		MaxMsgs              int64         `json:"max_msgs"`
		MaxMsgsPerSubject    int64         `json:"max_msgs_per_subject"`
		MaxBytes             int64         `json:"max_bytes"`
		MaxAge               time.Duration `json:"max_age"`
		Transform            *Mapping      `json:"subject_transform"`
		Republish            *Mapping
		Mirror               *Source
		Sources              []Source
	}

	// Mapping is a subject transform, as it is configured.
	Mapping struct{ Src, Dest string }

	// Source is a stream that another copies from.
	Source struct {
		Name       string
		Filter     string     `json:"filter_subject"`
		Transforms []Mapping  `json:"subject_transforms"`
		StartSeq   uint64     `json:"opt_start_seq"`
		StartTime  *time.Time `json:"opt_start_time"`
		External   *struct{ API string }
	}

	// LinkInfo is the state of a mirror or a source.
	LinkInfo struct {
		Name   string
		Lag    uint64
		Active time.Duration // since the source was heard from; below 0 if it never was
	}

	// Group is the replicas of a stream or a consumer.
	Group struct {
		Leader   string
		Replicas []struct {
			Name    string
			Current bool
			Active  time.Duration // since the leader heard from it
		}
	}

	// ConsumerInfo is a consumer's configuration and state.
	ConsumerInfo struct {
		Name   string
		Config struct {
			Durable        string        `json:"durable_name"`
			AckPolicy      string        `json:"ack_policy"`
			DeliverSubject string        `json:"deliver_subject"`
			DeliverGroup   string        `json:"deliver_group"`
			FilterSubject  string        `json:"filter_subject"`
			FilterSubjects []string      `json:"filter_subjects"`
			MaxDeliver     int           `json:"max_deliver"`
			AckWait        time.Duration `json:"ack_wait"`
			Backoff        []time.Duration
			MaxAckPending  int      `json:"max_ack_pending"`
			PriorityPolicy string   `json:"priority_policy"`
			PriorityGroups []string `json:"priority_groups"`
		}
		Delivered      Position
		AckFloor       Position `json:"ack_floor"`
		NumAckPending  int      `json:"num_ack_pending"`
		NumPending     uint64   `json:"num_pending"`
		Paused         bool
		PriorityGroups []struct {
			Pin string `json:"pinned_client_id"`
		} `json:"priority_groups"`
	}

	// Position is a place in a consumer's deliveries.
	Position struct {
		Seq   uint64 `json:"stream_seq"`
		Count uint64 `json:"consumer_seq"` // of deliveries up to there
	}
)

// KeepsFinished reports whether messages stay in the stream once they are acked.
func (info *StreamInfo) KeepsFinished() bool { return info.Config.Retention == "limits" }

// linksIdle reports whether each link from an origin has nothing pending, and was heard from within a time.
func (info *StreamInfo) linksIdle(origin string, within time.Duration) bool {
	links := info.Sources
	if info.Mirror != nil {
		links = []LinkInfo{*info.Mirror}
	}
	return within > 0 && !slices.ContainsFunc(links, func(l LinkInfo) bool {
		return l.Name == origin && (l.Lag > 0 || l.Active < 0 || l.Active > within)
	})
}

// Origins lists the streams that a stream copies from.
func (c *StreamConfig) Origins() []Source {
	if c.Mirror != nil {
		return []Source{*c.Mirror}
	}
	return c.Sources
}

// Filters lists the subjects that are copied.
func (from *Source) Filters() (filters []string) {
	for _, transform := range from.Transforms {
		filters = append(filters, cmp.Or(transform.Src, ">"))
	}
	if filters == nil {
		return []string{cmp.Or(from.Filter, ">")}
	}
	return filters
}

// Filters lists the subjects that the consumer takes.
func (info *ConsumerInfo) Filters() []string {
	switch {
	case len(info.Config.FilterSubjects) > 0:
		return info.Config.FilterSubjects
	case info.Config.FilterSubject != "":
		return []string{info.Config.FilterSubject}
	}
	return []string{">"}
}

// DeliveryLimit is 0 or less if there is none. Without acks no message is sent twice, so max_deliver ends none.
func (info *ConsumerInfo) DeliveryLimit() int {
	if info.Config.AckPolicy == "none" {
		return 0
	}
	return info.Config.MaxDeliver
}

// Advisory is the server's notice that a consumer is done with a message that nobody has acked.
type Advisory struct {
	Type, Stream, Consumer string
	Seq                    uint64 `json:"stream_seq"`
}

// ConsumerID names the consumer that the advisory is about.
func (a Advisory) ConsumerID() ConsumerID { return ConsumerID{a.Stream, a.Consumer} }

// Limit reads a setting, or returns nil if it sets no limit. To JetStream, 0 and below mean none.
func Limit(value int64) *int64 {
	if value <= 0 {
		return nil
	}
	return &value
}
