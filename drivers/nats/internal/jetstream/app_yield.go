package jetstream

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
)

// handover is how far the lab's stream and consumer have given way to a program's own. The server would
// refuse a stream whose subjects overlap another's, and a second configuration under one name.
type handover struct {
	open     bool // they still may
	plan     appConfig
	orphaned bool // the lab's consumer went with its stream, and the program has yet to make one
	trouble  error
}

func (m handover) yielded() bool { return m.plan.streamConfig != nil || m.plan.consumerConfig != nil }

// beforeRequest is called before the server gets a program's request to the API.
func (e *entrance) beforeRequest(ctx context.Context, words []string, body []byte) {
	verb := strings.Join(words[:min(2, len(words))], ".")
	if verb == "CONSUMER.DURABLE" || verb == "CONSUMER.MSG" { // CREATE and NEXT follow
		words = words[1:]
	}
	e.making.Lock()
	defer e.making.Unlock()
	if len(words) < 3 || !e.open {
		return
	}
	var err error
	switch stream := words[2]; verb {
	case "STREAM.CREATE", "STREAM.UPDATE":
		err = e.yieldStream(ctx, stream, body, verb == "STREAM.UPDATE")
	case "CONSUMER.CREATE", "CONSUMER.DURABLE":
		err = e.yieldConsumer(ctx, stream, body)
	case "CONSUMER.INFO", "CONSUMER.MSG":
		e.mu.Lock()
		e.asked = true
		e.mu.Unlock()
		if id := e.plan.cursorID; e.orphaned && len(words) == 4 && id == (cursorID{stream, words[3]}) {
			e.orphaned = false
			config := e.session.labConsumer(*e.app.Declared, id)
			err = e.session.configure(ctx, "", "CONSUMER.CREATE."+id.String(), settings{"stream_name": stream, "config": config}, config, nil)
		}
	}
	if !missing(err) {
		e.trouble = errors.Join(e.trouble, err)
	}
}

func (e *entrance) yieldStream(ctx context.Context, name string, body []byte, updates bool) error {
	var wanted streamConfig
	config := settingsIn(body, &wanted)
	if config == nil || e.plan.streamConfig != nil || name != e.told.stream && !wire.Overlap(wanted.Subjects, e.app.Declared.Topics) {
		return nil
	}
	e.plan.stream, e.plan.streamConfig, e.orphaned = name, config, true
	e.mu.Lock()
	e.reads.stream = name
	e.mu.Unlock()
	e.session.Evidence.Note(fmt.Sprintf("%s makes the stream %s itself, so the lab's made way for it: %s", e.app.Name, name, body))
	if err := e.session.order(ctx, "STREAM.DELETE."+e.told.stream, nil); err != nil || !updates || name != e.told.stream {
		return err
	}
	return e.prepareUpdate(ctx, "STREAM.CREATE."+name, json.RawMessage(body))
}

// prepareUpdate makes what a program is about to update, as the program wants it, since not every setting can be
// changed. If the server refuses, the program's own request will fail too.
func (e *entrance) prepareUpdate(ctx context.Context, subject string, request any) error {
	if err := e.session.API(ctx, subject, request, nil); wire.RefusalIn(err) == nil {
		return err
	}
	return nil
}

func (e *entrance) yieldConsumer(ctx context.Context, stream string, body []byte) error {
	var request struct {
		Config json.RawMessage
		Action string
	}
	var wanted consumerInfo
	if json.Unmarshal(body, &request) != nil || stream != e.plan.stream {
		return nil //nolint:nilerr // the server will refuse it
	}
	config := settingsIn(request.Config, &wanted.Config)
	name, _ := config["name"].(string)
	name = cmp.Or(wanted.Config.Durable, name)
	takesTopics := wire.Overlap(wanted.filters(), e.app.Declared.Topics)
	e.mu.Lock()
	e.anyName, e.foreign[name], e.ownWait = true, !takesTopics, e.ownWait || takesTopics && !e.asked
	e.mu.Unlock()
	if config == nil || !takesTopics || e.plan.consumerConfig != nil {
		return nil
	}
	e.plan.name, e.plan.consumerConfig, e.orphaned = cmp.Or(name, e.told.name), config, false
	e.session.Evidence.Note(fmt.Sprintf("%s makes its consumer itself, so the lab's made way for it: %s", e.app.Name, request.Config))
	labs := cursorID{stream, e.told.name}.String()
	if err := e.session.order(ctx, "CONSUMER.DELETE."+labs, nil); err != nil || request.Action != "update" || name != e.told.name {
		return err
	}
	return e.prepareUpdate(ctx, "CONSUMER.CREATE."+labs, settings{"stream_name": stream, "config": request.Config})
}

// settingsIn reads a program's configuration both whole and into a type. It returns nil for one that is malformed.
func settingsIn(body []byte, into any) (config settings) {
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber()
	if json.Unmarshal(body, into) != nil || decoder.Decode(&config) != nil {
		return nil
	}
	for key, value := range config {
		if number, ok := value.(json.Number); ok {
			if whole, err := number.Int64(); err == nil {
				config[key] = whole
			}
		}
	}
	return config
}
