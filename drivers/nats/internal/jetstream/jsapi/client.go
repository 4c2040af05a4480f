// Package jsapi is the driver's client of the JetStream API: it asks the server about streams, consumers and messages.
// It knows no queue of a scenario.
//
// It speaks the API's JSON over nats.go. That library's typed layer would drop a native setting that it does not know,
// and refuse some itself.
package jsapi

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
)

// Client calls the JetStream API in one account. It is safe for concurrent use.
type Client struct{ account *wire.Account }

// NewClient returns a client for a cell's account.
func NewClient(account *wire.Account) *Client { return &Client{account} }

// Missing reports whether the server answered that a stream or a consumer does not exist.
func Missing(err error) bool { return wire.Refused(err, wire.StreamNotFound, wire.ConsumerNotFound) }

// Configure makes a call that carries a configuration, records it, and notes each setting that the
// server's echo lacks: servers before 2.12 pass over what they do not know. The answer may be nil.
func (js *Client) Configure(ctx context.Context, user, subject string, request, config Settings, answer any) error {
	js.account.Evidence.Call(wire.APIPrefix+subject, string(wire.JSON(request)))
	var body json.RawMessage
	if err := js.account.APIAs(ctx, user, subject, request, &body); err != nil {
		return err
	}
	var echo struct{ Config Settings }
	if err := json.Unmarshal(body, &echo); err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(config)) {
		value := config[key]
		_, echoed := echo.Config[key]
		switch {
		case !echoed && !reflect.ValueOf(value).IsZero():
			js.account.Evidence.Note(fmt.Sprintf("The server accepted %s but left it out of the configuration that it echoed.", key))
		case value == int64(0) && (key == "max_age" || echo.Config[key] == -1.0):
			js.account.Evidence.Note(fmt.Sprintf("To JetStream, a %s of 0 means no limit.", key))
		}
	}
	if answer == nil {
		return nil
	}
	return json.Unmarshal(body, answer)
}

// Command makes a call that a step asked for, and records it.
func (js *Client) Command(ctx context.Context, subject string, answer any) error {
	js.account.Evidence.Call(wire.APIPrefix+subject, "")
	return js.account.API(ctx, subject, nil, answer)
}

// StreamInfo asks a stream's leader. Under faults it fails until the replicas follow that leader.
func (js *Client) StreamInfo(ctx context.Context, stream string) (info StreamInfo, err error) {
	if err = js.account.API(ctx, "STREAM.INFO."+stream, nil, &info); err == nil && js.account.Plan.Faults {
		err = js.checkReplicas(info.Cluster)
	}
	return info, err
}

// ConsumerInfo asks a consumer's leader.
func (js *Client) ConsumerInfo(ctx context.Context, id ConsumerID) (info ConsumerInfo, err error) {
	err = js.account.API(ctx, "CONSUMER.INFO."+id.String(), nil, &info)
	return info, err
}

// ListConsumers lists all the consumers of a stream.
func (js *Client) ListConsumers(ctx context.Context, stream string) ([]ConsumerInfo, error) {
	return list(ctx, js, "CONSUMER.LIST."+stream, func(p *page) []ConsumerInfo { return p.Consumers })
}

type page struct {
	Total     int
	Streams   []StreamInfo
	Consumers []ConsumerInfo
	Missing   []string // in a cluster, those whose leader did not answer
}

func list[T any](ctx context.Context, js *Client, subject string, items func(*page) []T) (all []T, err error) {
	for {
		var answer page
		if err := js.account.API(ctx, subject, Settings{"offset": len(all)}, &answer); err != nil {
			return nil, err
		}
		if len(answer.Missing) > 0 {
			return nil, fmt.Errorf("%s: no answer for %s", subject, answer.Missing[0])
		}
		all = append(all, items(&answer)...)
		if len(all) >= answer.Total || len(items(&answer)) == 0 {
			return all, nil
		}
	}
}
