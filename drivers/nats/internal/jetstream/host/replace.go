package host

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/jsapi"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/layout"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/queues"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wildcard"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
)

// replacement records how far a program's own stream and consumer have replaced the lab's. The server would
// refuse a stream whose subjects overlap another's, and a second configuration under one name.
type replacement struct {
	allowed  bool // they still may, as the program has yet to attach
	custom   queues.Custom
	orphaned bool // the lab's consumer went with its stream, and the program has yet to make one
	err      error
}

func (r replacement) happened() bool {
	return r.custom.StreamConfig != nil || r.custom.ConsumerConfig != nil
}

// beforeRequest is called before the server gets a program's request to the API.
func (a *access) beforeRequest(ctx context.Context, words []string, body []byte) {
	verb := strings.Join(words[:min(2, len(words))], ".")
	if verb == "CONSUMER.DURABLE" || verb == "CONSUMER.MSG" { // CREATE and NEXT follow
		words = words[1:]
	}
	a.replacing.Lock()
	defer a.replacing.Unlock()
	if len(words) < 3 || !a.allowed {
		return
	}
	var err error
	switch stream := words[2]; verb {
	case "STREAM.CREATE", "STREAM.UPDATE":
		err = a.replaceStream(ctx, stream, body, verb == "STREAM.UPDATE")
	case "CONSUMER.CREATE", "CONSUMER.DURABLE":
		err = a.replaceConsumer(ctx, stream, body)
	case "CONSUMER.INFO", "CONSUMER.MSG":
		a.mu.Lock()
		a.asked = true
		a.mu.Unlock()
		if id := a.custom.ConsumerID; a.orphaned && len(words) == 4 && id == (jsapi.ConsumerID{Stream: stream, Name: words[3]}) {
			a.orphaned = false
			config := layout.DefaultConsumerConfig(a.host.account.Plan, *a.app.Declared, id)
			err = a.host.js.Configure(ctx, "", "CONSUMER.CREATE."+id.String(), jsapi.Settings{"stream_name": stream, "config": config}, config, nil)
		}
	}
	if !jsapi.Missing(err) {
		a.err = errors.Join(a.err, err)
	}
}

func (a *access) replaceStream(ctx context.Context, name string, body []byte, updates bool) error {
	var wanted jsapi.StreamConfig
	config := settingsIn(body, &wanted)
	if config == nil || a.custom.StreamConfig != nil || name != a.told.Stream && !wildcard.Overlap(wanted.Subjects, a.app.Declared.Topics) {
		return nil
	}
	a.custom.Stream, a.custom.StreamConfig, a.orphaned = name, config, true
	a.mu.Lock()
	a.reads.Stream = name
	a.mu.Unlock()
	a.host.account.Evidence.Note(fmt.Sprintf("%s makes the stream %s itself, so the lab's made way for it: %s", a.app.Name, name, body))
	if err := a.host.js.Command(ctx, "STREAM.DELETE."+a.told.Stream, nil); err != nil || !updates || name != a.told.Stream {
		return err
	}
	return a.prepareUpdate(ctx, "STREAM.CREATE."+name, json.RawMessage(body))
}

// prepareUpdate makes what a program is about to update, as the program wants it, since not every setting can be
// changed. If the server refuses, the program's own request will fail too.
func (a *access) prepareUpdate(ctx context.Context, subject string, request any) error {
	if err := a.host.account.API(ctx, subject, request, nil); wire.RefusalIn(err) == nil {
		return err
	}
	return nil
}

func (a *access) replaceConsumer(ctx context.Context, stream string, body []byte) error {
	var request struct {
		Config json.RawMessage
		Action string
	}
	var wanted jsapi.ConsumerInfo
	if json.Unmarshal(body, &request) != nil || stream != a.custom.Stream {
		return nil //nolint:nilerr // the server will refuse it
	}
	config := settingsIn(request.Config, &wanted.Config)
	name, _ := config["name"].(string)
	name = cmp.Or(wanted.Config.Durable, name)
	takesTopics := wildcard.Overlap(wanted.Filters(), a.app.Declared.Topics)
	a.mu.Lock()
	a.anyName, a.foreign[name], a.ownAckWait = true, !takesTopics, a.ownAckWait || takesTopics && !a.asked
	a.mu.Unlock()
	if config == nil || !takesTopics || a.custom.ConsumerConfig != nil {
		return nil
	}
	a.custom.Name, a.custom.ConsumerConfig, a.orphaned = cmp.Or(name, a.told.Name), config, false
	a.host.account.Evidence.Note(fmt.Sprintf("%s makes its consumer itself, so the lab's made way for it: %s", a.app.Name, request.Config))
	labs := jsapi.ConsumerID{Stream: stream, Name: a.told.Name}.String()
	if err := a.host.js.Command(ctx, "CONSUMER.DELETE."+labs, nil); err != nil || request.Action != "update" || name != a.told.Name {
		return err
	}
	return a.prepareUpdate(ctx, "CONSUMER.CREATE."+labs, jsapi.Settings{"stream_name": stream, "config": request.Config})
}

// settingsIn reads a program's configuration both whole and into a type. It returns nil for one that is malformed.
func settingsIn(body []byte, into any) (config jsapi.Settings) {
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
