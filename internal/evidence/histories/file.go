// Package histories saves what cells recorded, so that it can be read, and judged again without a broker.
package histories

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
)

// format is the version of a saved history.
const format = 1

// Cell names a scenario on one target at one version.
type Cell struct {
	Scenario string `json:"scenario"`
	Target   string `json:"target"`
	Version  string `json:"version"`
}

// Saved is one cell's record.
type Saved struct {
	Cell
	Steps string   `json:"steps"`          // one of the cell's hashes; see [scenario.Scenario.HistoryHashesFor]
	Logs  []string `json:"logs,omitempty"` // the files with its nodes' logs
	facts.Observation
}

// header is a file's first line. A line for each event follows it.
type header struct {
	Format int `json:"format"`
	Saved
	Events int           `json:"events"`
	End    time.Duration `json:"end"`
}

// line is a [facts.Event], with its names spelt out.
type line struct {
	At      time.Duration   `json:"at"`
	Kind    string          `json:"kind"`
	Actor   string          `json:"actor,omitempty"`
	Queue   string          `json:"queue,omitempty"`
	Topic   string          `json:"topic,omitempty"`
	N       int32           `json:"n,omitempty"`
	Count   int32           `json:"count,omitempty"`
	Attempt int32           `json:"attempt,omitempty"`
	Value   int64           `json:"value,omitempty"`
	Shard   int16           `json:"shard,omitempty"`
	Flag    bool            `json:"flag,omitempty"`
	Result  string          `json:"result,omitempty"`
	Body    string          `json:"body,omitempty"`
	Detail  json.RawMessage `json:"detail,omitempty"`
}

var (
	results = []string{drivers.Unknown: "", drivers.Confirmed: "confirmed", drivers.Refused: "refused", drivers.Unconfirmed: "unconfirmed"}
	bodies  = []string{facts.Intact: "", facts.Damaged: "damaged", facts.Unchecked: "unchecked"}
)

func encode(w io.Writer, saved Saved) error {
	h, out := saved.History, json.NewEncoder(w)
	out.SetEscapeHTML(false)
	if err := out.Encode(header{format, saved, h.Len(), h.End()}); err != nil {
		return err
	}
	for e := range h.All() {
		l := line{
			At: e.At, Kind: e.Kind.String(), Actor: h.Text(e.Actor), Queue: h.Text(e.Queue), Topic: h.Text(e.Topic),
			N: e.N, Count: e.Count, Attempt: e.Attempt, Value: e.Value, Shard: e.Shard, Flag: e.Flag, Result: results[e.Result], Body: bodies[e.Body],
		}
		var err error
		if e.Detail != 0 {
			l.Detail, err = json.Marshal(normal(*h.Detail(e)))
		}
		if err := errors.Join(err, out.Encode(l)); err != nil {
			return err
		}
	}
	return nil
}

func normal(detail facts.Detail) facts.Detail {
	if detail.Reply = facts.Normalize(detail.Reply); detail.Headers != nil {
		detail.Headers = facts.Normalize(detail.Headers).(map[string]any)
	}
	return detail
}

func decode(r io.Reader) (Saved, error) {
	in := json.NewDecoder(transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	var head header
	switch err := in.Decode(&head); {
	case head.Format > format:
		return Saved{}, fmt.Errorf("has format %d, and this brokerlab reads format %d; use a newer brokerlab", head.Format, format)
	case err != nil:
		return Saved{}, fmt.Errorf("not a saved history: %w", err)
	case head.Format != format || head.Steps == "":
		return Saved{}, errors.New("not a saved history: its first line lacks the format or the steps")
	}
	b := &builder{log: facts.NewLog(nil), details: map[string]facts.DetailID{}}
	for in.More() {
		var l line
		err := in.Decode(&l)
		if err == nil {
			err = b.add(l)
		}
		if err != nil {
			return Saved{}, fmt.Errorf("event %d: %w", b.log.History().Len()+1, err)
		}
	}
	b.log.AddAt(head.End)
	if head.History = b.log.History(); head.History.Len() != head.Events {
		return Saved{}, fmt.Errorf("has %d events, and was saved with %d", head.History.Len(), head.Events)
	}
	return head.Saved, nil
}

type builder struct {
	log     *facts.Log
	details map[string]facts.DetailID // by their JSON, so that each is kept once
}

func (b *builder) add(l line) error {
	kind, known := facts.KindNamed(l.Kind)
	result, body := slices.Index(results, l.Result), slices.Index(bodies, l.Body)
	switch {
	case !known:
		return fmt.Errorf("unknown kind %q", l.Kind)
	case result < 0 || body < 0:
		return fmt.Errorf("unknown result %q or body %q", l.Result, l.Body)
	case kind == facts.Removed:
	case l.Count < 0 || l.Count > 0 && int64(l.N)+int64(l.Count) > scenario.MaxMessages+1:
		return fmt.Errorf("no scenario has %d messages from number %d on", l.Count, l.N)
	}
	id, known := b.details[string(l.Detail)]
	if !known && l.Detail != nil {
		var detail facts.Detail
		in := json.NewDecoder(bytes.NewReader(l.Detail))
		in.UseNumber() // a float would round a time in nanoseconds
		if err := in.Decode(&detail); err != nil {
			return err
		}
		id = b.log.Detail(normal(detail))
		b.details[string(l.Detail)] = id
	}
	b.log.AddAt(l.At, facts.Event{
		Kind: kind, Actor: b.log.Name(l.Actor), Queue: b.log.Name(l.Queue), Topic: b.log.Name(l.Topic), Detail: id,
		N: l.N, Count: l.Count, Attempt: l.Attempt, Value: l.Value, Shard: l.Shard, Flag: l.Flag, Result: drivers.Result(result), Body: facts.Body(body),
	})
	return nil
}
