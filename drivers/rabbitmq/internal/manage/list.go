package manage

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
)

// Table is a set of arguments or a policy's definition. Its whole numbers are int64.
type Table map[string]any

// UnmarshalJSON also takes the empty list that the API gives for an empty table.
func (t *Table) UnmarshalJSON(data []byte) error {
	var value any
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	err := decoder.Decode(&value)
	fields, _ := value.(map[string]any)
	*t = make(Table, len(fields))
	for name, value := range fields {
		if number, ok := value.(json.Number); ok {
			if value, err = number.Int64(); err != nil {
				value, err = number.Float64()
			}
		}
		(*t)[name] = value
	}
	return err
}

// Exchange is the broker's record of an exchange.
type Exchange struct {
	Name, Type string
	Policy     string
	Arguments  Table
}

// Binding is the broker's record of a binding.
type Binding struct {
	Source, Destination string
	DestinationType     string `json:"destination_type"`
	RoutingKey          string `json:"routing_key"`
	Arguments           Table
}

// Policy is a policy or an operator policy.
type Policy struct {
	Name, Pattern string
	ApplyTo       string `json:"apply-to"`
	Priority      int64
	Definition    Table
}

// Queues lists the vhost's queues.
func (c *Client) Queues(ctx context.Context) ([]Queue, error) {
	return list[Queue](ctx, c, "queues", noStats)
}

// Exchanges lists the vhost's exchanges.
func (c *Client) Exchanges(ctx context.Context) ([]Exchange, error) {
	return list[Exchange](ctx, c, "exchanges", noStats)
}

// Bindings lists the vhost's bindings.
func (c *Client) Bindings(ctx context.Context) ([]Binding, error) {
	return list[Binding](ctx, c, "bindings", "")
}

// BindingsOf lists the bindings that lead to a queue.
func (c *Client) BindingsOf(ctx context.Context, queue string) ([]Binding, error) {
	return list[Binding](ctx, c, "queues", "/"+url.PathEscape(queue)+"/bindings")
}

// Policies lists the vhost's policies.
func (c *Client) Policies(ctx context.Context) ([]Policy, error) {
	return list[Policy](ctx, c, "policies", "")
}

// OperatorPolicies lists the vhost's operator policies.
func (c *Client) OperatorPolicies(ctx context.Context) ([]Policy, error) {
	return list[Policy](ctx, c, "operator-policies", "")
}

func list[T any](ctx context.Context, c *Client, resource, query string) (items []T, err error) {
	found, err := c.get(ctx, resource, query, &items)
	if err == nil && !found {
		err = errors.New("the HTTP API has no " + resource + " for the cell's vhost")
	}
	return items, err
}

// ConnectedAt returns when the connection with this name was opened, or the zero time if it is not listed yet.
func (c *Client) ConnectedAt(ctx context.Context, name string) (at time.Time, err error) {
	body, err := c.Call(ctx, drivers.Call{Path: "/api/vhosts/" + Placeholder + "/connections"})
	if err != nil {
		return at, err
	}
	var connections []struct {
		Name string `json:"user_provided_name"`
		At   int64  `json:"connected_at"`
	}
	err = json.Unmarshal(body, &connections)
	for _, connection := range connections {
		if connection.Name == name {
			at = time.UnixMilli(connection.At)
		}
	}
	return at, err
}

// Definitions returns the export of the vhost.
func (c *Client) Definitions(ctx context.Context) ([]byte, error) {
	return c.Call(ctx, drivers.Call{Path: "/api/definitions/" + Placeholder})
}
