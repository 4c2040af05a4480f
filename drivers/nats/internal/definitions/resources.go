package definitions

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/brokerlab/brokerlab/drivers/internal/jsonfile"
	"github.com/brokerlab/brokerlab/drivers/topology"
)

// Operator is NACK. Its defaults are not the server's: a stream is in memory, and a consumer takes no acks.
var Operator = &topology.Operator{Group: "jetstream.nats.io", Convert: convert}

// field is a key of a resource, and the setting that NACK makes of it.
type field struct {
	key, setting string
	take         func(spec jsonfile.Spec, key string) any
}

var streamFields = []field{
	{"subjects", "subjects", as[[]string]}, {"retention", "retention", as[string]}, {"storage", "storage", as[string]},
	{"discard", "discard", as[string]}, {"discardPerSubject", "discard_new_per_subject", as[bool]},
	{"maxConsumers", "max_consumers", as[int64]}, {"maxMsgs", "max_msgs", as[int64]}, {"maxMsgsPerSubject", "max_msgs_per_subject", as[int64]},
	{"maxBytes", "max_bytes", as[int64]}, {"maxMsgSize", "max_msg_size", as[int64]}, {"maxAge", "max_age", duration},
	{"replicas", "num_replicas", as[int64]}, {"noAck", "no_ack", as[bool]}, {"duplicateWindow", "duplicate_window", duration},
	{"placement", "placement", as[jsonfile.Table]}, {"compression", "compression", as[string]}, {"persistMode", "persist_mode", as[string]},
	{"mirror", "mirror", object(sourceFields)}, {"sources", "sources", objects(sourceFields)}, {"mirrorDirect", "mirror_direct", as[bool]},
	{"subjectTransform", "subject_transform", object(transformFields)}, {"republish", "republish", object(republishFields)},
	{"sealed", "sealed", as[bool]}, {"denyDelete", "deny_delete", as[bool]}, {"denyPurge", "deny_purge", as[bool]},
	{"allowDirect", "allow_direct", as[bool]}, {"allowRollup", "allow_rollup_hdrs", as[bool]}, {"firstSequence", "first_seq", as[int64]},
	{"consumerLimits", "consumer_limits", object(limitFields)}, {"allowMsgTtl", "allow_msg_ttl", as[bool]},
	{"subjectDeleteMarkerTtl", "subject_delete_marker_ttl", duration}, {"allowMsgCounter", "allow_msg_counter", as[bool]},
	{"allowAtomicPublish", "allow_atomic", as[bool]}, {"allowMsgSchedules", "allow_msg_schedules", as[bool]},
}

var consumerFields = []field{
	{"ackPolicy", "ack_policy", as[string]}, {"ackWait", "ack_wait", duration}, {"backoff", "backoff", durations},
	{"deliverPolicy", "deliver_policy", deliverPolicy}, {"optStartSeq", "opt_start_seq", as[int64]}, {"optStartTime", "opt_start_time", as[string]},
	{"deliverSubject", "deliver_subject", as[string]}, {"deliverGroup", "deliver_group", as[string]},
	{"filterSubject", "filter_subject", as[string]}, {"filterSubjects", "filter_subjects", as[[]string]},
	{"flowControl", "flow_control", as[bool]}, {"heartbeatInterval", "idle_heartbeat", duration}, {"headersOnly", "headers_only", as[bool]},
	{"maxAckPending", "max_ack_pending", as[int64]}, {"maxDeliver", "max_deliver", as[int64]}, {"maxWaiting", "max_waiting", as[int64]},
	{"rateLimitBps", "rate_limit_bps", as[int64]}, {"replayPolicy", "replay_policy", as[string]}, {"sampleFreq", "sample_freq", as[string]},
	{"maxRequestBatch", "max_batch", as[int64]}, {"maxRequestExpires", "max_expires", duration}, {"maxRequestMaxBytes", "max_bytes", as[int64]},
	{"inactiveThreshold", "inactive_threshold", duration}, {"replicas", "num_replicas", as[int64]}, {"memStorage", "mem_storage", as[bool]},
	{"pauseUntil", "pause_until", as[string]}, {"priorityPolicy", "priority_policy", as[string]},
	{"priorityGroups", "priority_groups", as[[]string]}, {"pinnedTtl", "priority_timeout", duration},
}

var (
	transformFields = []field{{"source", "src", as[string]}, {"dest", "dest", as[string]}}
	republishFields = []field{{"source", "src", as[string]}, {"destination", "dest", as[string]}, {"headers_only", "headers_only", as[bool]}}
	limitFields     = []field{{"inactiveThreshold", "inactive_threshold", duration}, {"maxAckPending", "max_ack_pending", as[int64]}}
	sourceFields    = []field{
		{"name", "name", as[string]}, {"optStartSeq", "opt_start_seq", as[int64]}, {"optStartTime", "opt_start_time", as[string]},
		{"filterSubject", "filter_subject", as[string]}, {"subjectTransforms", "subject_transforms", objects(transformFields)},
		{"externalApiPrefix", "external", as[string]}, {"externalDeliverPrefix", "external", as[string]}, // any value has the source left out
	}
)

// ownKeys say how NACK connects, and what it may change. The lab never reads their values.
var ownKeys = []string{"servers", "creds", "nkey", "tls", "tlsFirst", "preventDelete", "preventUpdate", "description", "metadata"}

func convert(resources []topology.Resource) (files []topology.File, remarks []string, err error) {
	var parts []Account
	var places []string
	for _, r := range resources {
		spec := jsonfile.SpecOf(r)
		a := Account{Name: strings.Trim(jsonfile.Take(spec, "account", "")+"/"+jsonfile.Take(spec, "jsDomain", ""), "/")}
		spec.Skip(ownKeys...)
		switch r.Kind {
		case "Stream":
			config := jsonfile.Table{"name": spec.Need("name"), "storage": "memory"}
			if !spec.Has("storage") {
				remarks = append(remarks, "NACK keeps a Stream that leaves out storage in memory, so a restart empties it.")
			}
			a.Streams = []Entry{{Config: fill(config, spec, streamFields)}}
		case "Consumer":
			remarks = append(remarks, a.addConsumer(spec)...)
		case "KeyValue", "ObjectStore", "StreamTemplate":
			a.LeftOut = []string{fmt.Sprintf("the %s %s", r.Kind, r.Name)}
		default:
			continue
		}
		if a.LeftOut == nil {
			var mistake error
			a.LeftOut, mistake = spec.Close()
			err = errors.Join(err, mistake)
		}
		parts, places = append(parts, a), append(places, r.Place())
	}
	several := slices.ContainsFunc(parts, func(a Account) bool { return a.Name != parts[0].Name })
	for i, a := range parts {
		if !several {
			a.Name = ""
		}
		text, mistake := jsonfile.Encode(a)
		files, err = append(files, topology.File{Path: places[i], Text: text}), errors.Join(err, mistake)
	}
	return files, slices.Compact(slices.Sorted(slices.Values(remarks))), err
}

func (a *Account) addConsumer(spec jsonfile.Spec) (remarks []string) {
	if !spec.Has("ackPolicy") {
		remarks = append(remarks, "NACK gives a Consumer that leaves out ackPolicy no acks, so a message that a worker fails on is gone.")
	}
	waitIsSet := spec.Has("ackWait")
	config := jsonfile.Table{"durable_name": spec.Need("durableName"), "ack_policy": "none", "deliver_policy": "all", "replay_policy": "instant"}
	fill(config, spec, consumerFields)
	if config["deliver_policy"] != "by_start_sequence" {
		delete(config, "opt_start_seq")
	}
	if config["deliver_policy"] != "by_start_time" {
		delete(config, "opt_start_time")
	}
	if !waitIsSet && config["ack_policy"] != "none" && config["backoff"] == nil {
		config["ack_wait"] = time.Nanosecond
		remarks = append(remarks, "NACK gives a Consumer that leaves out ackWait 1 ns for each ack, so it sends every message again at once.")
	}
	a.Consumers = []Entry{{Stream: spec.Need("streamName"), Config: config}}
	return remarks
}

// fill leaves out a value that is empty, as NACK does.
func fill(config jsonfile.Table, spec jsonfile.Spec, fields []field) jsonfile.Table {
	for _, f := range fields {
		if !spec.Has(f.key) {
			spec.Skip(f.key)
			continue
		}
		if value := f.take(spec, f.key); !reflect.ValueOf(value).IsZero() {
			config[f.setting] = value
		}
	}
	return config
}

func as[T any](spec jsonfile.Spec, key string) any { return jsonfile.Take(spec, key, *new(T)) }

func duration(spec jsonfile.Spec, key string) any {
	return parseDuration(spec, key, jsonfile.Take(spec, key, ""))
}

func durations(spec jsonfile.Spec, key string) any {
	var all []time.Duration
	for _, text := range jsonfile.Take[[]string](spec, key, nil) {
		all = append(all, parseDuration(spec, key, text))
	}
	return all
}

func parseDuration(spec jsonfile.Spec, key, text string) time.Duration {
	if filled, open := jsonfile.Open(text); open {
		text = fmt.Sprint(filled)
	}
	d, err := time.ParseDuration(text)
	if err != nil && text != "" {
		spec.Fail(key, "must be a time such as 30s or 168h; NACK takes no days")
	}
	return d
}

func deliverPolicy(spec jsonfile.Spec, key string) any {
	return strings.NewReplacer("byStartSequence", "by_start_sequence", "byStartTime", "by_start_time", "lastPerSubject", "last_per_subject").
		Replace(jsonfile.Take(spec, key, ""))
}

func object(fields []field) func(jsonfile.Spec, string) any {
	return func(spec jsonfile.Spec, key string) any { return fill(jsonfile.Table{}, spec.Object(key), fields) }
}

func objects(fields []field) func(jsonfile.Spec, string) any {
	return func(spec jsonfile.Spec, key string) any {
		var all []jsonfile.Table
		for _, item := range spec.Objects(key) {
			all = append(all, fill(jsonfile.Table{}, item, fields))
		}
		return all
	}
}
