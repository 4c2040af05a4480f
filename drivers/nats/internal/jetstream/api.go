package jetstream

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
)

// What the driver reads of the API's answers.
type (
	streamInfo struct {
		Config streamConfig
		State  struct {
			Messages  int64
			FirstSeq  uint64 `json:"first_seq"`
			LastSeq   uint64 `json:"last_seq"`
			Consumers int    `json:"consumer_count"`
		}
		Cluster group
		Mirror  *linkInfo
		Sources []linkInfo
	}

	streamConfig struct {
		Name                 string
		Subjects             []string
		Retention, Discard   string
		DiscardNewPerSubject bool          `json:"discard_new_per_subject"`
		AllowRollup          bool          `json:"allow_rollup_hdrs"`
		MaxMsgs              int64         `json:"max_msgs"`
		MaxMsgsPerSubject    int64         `json:"max_msgs_per_subject"`
		MaxBytes             int64         `json:"max_bytes"`
		MaxAge               time.Duration `json:"max_age"`
		Transform            *mapping      `json:"subject_transform"`
		Republish            *mapping
		Mirror               *source
		Sources              []source
	}

	mapping struct{ Src, Dest string }

	// source is a stream that another copies from.
	source struct {
		Name       string
		Filter     string     `json:"filter_subject"`
		Transforms []mapping  `json:"subject_transforms"`
		StartSeq   uint64     `json:"opt_start_seq"`
		StartTime  *time.Time `json:"opt_start_time"`
		External   *struct{ API string }
	}

	linkInfo struct {
		Name   string
		Lag    uint64
		Active time.Duration // since the source was heard from; below 0 if it never was
	}

	group struct {
		Leader   string
		Replicas []struct {
			Name    string
			Current bool
			Active  time.Duration // since the leader heard from it
		}
	}

	consumerInfo struct {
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
		Delivered      position
		AckFloor       position `json:"ack_floor"`
		NumAckPending  int      `json:"num_ack_pending"`
		NumPending     uint64   `json:"num_pending"`
		Paused         bool
		PriorityGroups []struct {
			Pin string `json:"pinned_client_id"`
		} `json:"priority_groups"`
	}

	position struct {
		Seq   uint64 `json:"stream_seq"`
		Count uint64 `json:"consumer_seq"` // of deliveries up to there
	}
)

func (info *consumerInfo) filters() []string {
	switch {
	case len(info.Config.FilterSubjects) > 0:
		return info.Config.FilterSubjects
	case info.Config.FilterSubject != "":
		return []string{info.Config.FilterSubject}
	}
	return []string{">"}
}

// deliveryLimit is 0 or less if there is none. Without acks no message is sent twice, so max_deliver ends none.
func (info *consumerInfo) deliveryLimit() int {
	if info.Config.AckPolicy == "none" {
		return 0
	}
	return info.Config.MaxDeliver
}

// configure makes a call that carries a configuration, records it, and notes each setting that the
// server's echo lacks: servers before 2.12 pass over what they do not know. The answer may be nil.
func (s *session) configure(ctx context.Context, user, subject string, request, config settings, answer any) error {
	s.Evidence.Call(wire.APIPrefix+subject, string(wire.JSON(request)))
	var body json.RawMessage
	if err := s.APIAs(ctx, user, subject, request, &body); err != nil {
		return err
	}
	var echo struct{ Config settings }
	if err := json.Unmarshal(body, &echo); err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(config)) {
		value := config[key]
		_, echoed := echo.Config[key]
		switch {
		case !echoed && !reflect.ValueOf(value).IsZero():
			s.Evidence.Note(fmt.Sprintf("The server accepted %s but left it out of the configuration that it echoed.", key))
		case value == int64(0) && (key == "max_age" || echo.Config[key] == -1.0):
			s.Evidence.Note(fmt.Sprintf("To JetStream, a %s of 0 means no limit.", key))
		}
	}
	if answer == nil {
		return nil
	}
	return json.Unmarshal(body, answer)
}

func (s *session) streamInfo(ctx context.Context, stream string) (info streamInfo, err error) {
	if err = s.API(ctx, "STREAM.INFO."+stream, nil, &info); err == nil && s.Plan.Faults {
		err = s.checkSteady(info.Cluster)
	}
	return info, err
}

func (s *session) consumerInfo(ctx context.Context, stream, name string) (info consumerInfo, err error) {
	err = s.API(ctx, "CONSUMER.INFO."+stream+"."+name, nil, &info)
	return info, err
}

func missing(err error) bool { return wire.Refused(err, wire.StreamNotFound, wire.ConsumerNotFound) }

// stored is a message as its stream keeps it.
type stored struct {
	nats.Msg
	seq uint64
}

// next returns the first message from seq on that matches the filter, or nil. The stream's leader answers.
func (s *session) next(ctx context.Context, stream string, seq uint64, filter string) (*stored, error) {
	return s.get(ctx, stream, settings{"seq": seq, "next_by_subj": filter})
}

// last returns the last message that matches the filter, or nil.
func (s *session) last(ctx context.Context, stream, filter string) (*stored, error) {
	return s.get(ctx, stream, settings{"last_by_subj": filter})
}

func (s *session) get(ctx context.Context, stream string, which settings) (*stored, error) {
	var answer struct {
		Message struct {
			Subject    string
			Seq        uint64
			Hdrs, Data []byte
		}
	}
	err := s.API(ctx, "STREAM.MSG.GET."+stream, which, &answer)
	if wire.Refused(err, wire.MessageNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	m := &stored{nats.Msg{Subject: answer.Message.Subject, Data: answer.Message.Data}, answer.Message.Seq}
	if len(answer.Message.Hdrs) > 0 {
		m.Header, err = nats.DecodeHeadersMsg(answer.Message.Hdrs)
	}
	s.Relabel(&m.Msg)
	return m, err
}
