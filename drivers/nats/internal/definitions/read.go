// Package definitions reads the JSON of streams and consumers, as the nats command writes or takes it.
package definitions

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/drivers/internal/jsonfile"
	"github.com/brokerlab/brokerlab/drivers/topology"
)

// maxObjects stands well above what one team keeps in files.
const maxObjects = 5000

// Account is what some files define. It is a file that [Read] takes.
type Account struct {
	Name      string   `json:"brokerlab_account,omitempty"` // only where Kubernetes resources are for several
	Streams   []Entry  `json:"streams"`
	Consumers []Entry  `json:"consumers,omitempty"`
	LeftOut   []string `json:"left_out,omitempty"`
	Changed   []string `json:"changed,omitempty"`
}

// Entry is a stream or a consumer. Its configuration stays free-form, as each version has keys of its own.
type Entry struct {
	Stream string         `json:"stream_name,omitempty"` // of a consumer
	Config jsonfile.Table `json:"config"`

	path string
}

// Name is that of the stream or the consumer.
func (e Entry) Name() string { return cmp.Or(e.text("durable_name"), e.text("name")) }

// Queue is the name that scenarios have for a consumer.
func (e Entry) Queue() string { return e.Stream + "/" + e.Name() }

func (e Entry) text(key string) string {
	text, _ := e.Config[key].(string)
	return text
}

// texts reads keys that hold a subject or a list of them.
func (e Entry) texts(keys ...string) (all []string) {
	for _, key := range keys {
		list, _ := e.Config[key].([]any)
		for _, item := range append(list, e.Config[key]) {
			if text, _ := item.(string); text != "" {
				all = append(all, text)
			}
		}
	}
	return all
}

func (e Entry) filters() []string { return e.texts("filter_subject", "filter_subjects") }

var (
	streamKeys   = []string{"subjects", "retention", "storage", "mirror", "sources", "max_msgs", "max_age", "discard"}
	consumerKeys = []string{"durable_name", "ack_policy", "deliver_policy", "filter_subject", "filter_subjects", "deliver_subject", "max_deliver", "ack_wait"}
)

// Knows reports whether a file has any key of a stream, a consumer, their info, or a list of those.
func Knows(file topology.File) (bool, error) {
	known, err := jsonfile.HasKey(file, slices.Concat(streamKeys, consumerKeys, []string{"config", "streams", "consumers"})...)
	if known && file.Embedded {
		return surely(file), nil
	}
	return known, err
}

// surely reports whether a file has a stream or a consumer with a setting that nothing else would have.
func surely(file topology.File) bool {
	var top json.RawMessage
	var a Account
	if jsonfile.CheckSize([]topology.File{file}) != nil || jsonfile.Decode(file, &top) != nil || a.addJSON(top, file.Path) != nil {
		return false
	}
	return slices.ContainsFunc(slices.Concat(a.Streams, a.Consumers), func(e Entry) bool {
		return slices.Contains([]string{"limits", "interest", "workqueue"}, e.text("retention")) ||
			e.texts("subjects") != nil && slices.Contains([]string{"file", "memory"}, e.text("storage")) ||
			e.text("ack_policy") != "" && e.texts("durable_name", "deliver_policy") != nil
	})
}

// Read joins the files into one account, or into one for each that they name.
func Read(files []topology.File) (layouts []topology.Layout, err error) {
	if err := jsonfile.CheckSize(files); err != nil {
		return nil, err
	}
	accounts := map[string]*Account{}
	var objects tally
	for _, file := range files {
		var top json.RawMessage
		mistake := jsonfile.Decode(file, &top)
		if mistake == nil {
			if past := objects.count(top); past != nil {
				return nil, errors.Join(err, fmt.Errorf("%s: %w", file.Path, past))
			}
			var named struct {
				Name string `json:"brokerlab_account"`
			}
			_ = json.Unmarshal(top, &named) // a list names none
			accounts[named.Name] = cmp.Or(accounts[named.Name], &Account{Name: named.Name})
			mistake = accounts[named.Name].addJSON(top, file.Path)
		}
		err = errors.Join(err, mistake)
	}
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(accounts)) {
		if a := accounts[name]; len(a.Streams)+len(a.Consumers) > 0 {
			layout, err := a.layout()
			if err != nil {
				return nil, err
			}
			layouts = append(layouts, layout)
		}
	}
	if layouts == nil {
		return nil, fmt.Errorf("%s: there is no stream or consumer to load", files[0].Path)
	}
	return layouts, nil
}

func (a *Account) layout() (layout topology.Layout, err error) {
	layout.Namespace = a.Name
	for _, e := range slices.Concat(a.Streams, a.Consumers) {
		metadata, _ := e.Config["metadata"].(map[string]any)
		layout.Version = cmp.Or(layout.Version, Entry{Config: metadata}.text("_nats.ver"))
	}
	if err := a.tidy(); err != nil {
		return layout, err
	}
	for _, stream := range a.Streams {
		layout.Queues = append(layout.Queues, stream.Name())
	}
	for _, consumer := range a.Consumers {
		layout.Queues = append(layout.Queues, consumer.Queue())
	}
	layout.Text, err = jsonfile.Encode(a)
	return layout, err
}

func (a *Account) addJSON(top json.RawMessage, path string) error {
	var wrapped jsonfile.Table
	if err := json.Unmarshal(slices.Concat([]byte(`{"top":`), top, []byte("}")), &wrapped); err != nil {
		return err
	}
	return a.add(wrapped["top"], path, "the file")
}

// tally is how many streams and consumers have been met.
type tally int

// count stops at the first that is past the limit, before any is built.
func (t *tally) count(value json.RawMessage) error {
	each, before := jsonfile.Each(t.count), *t
	var err error
	switch value[0] {
	case '[':
		return json.Unmarshal(value, &each)
	case '{':
		err = json.Unmarshal(value, &struct{ Streams, Consumers jsonfile.Each }{each, each})
	}
	if *t == before { // it holds no others
		*t++
	}
	if *t > maxObjects {
		return fmt.Errorf("there are more streams and consumers than the limit of %d", maxObjects)
	}
	return err
}

// Open returns the account of a layout that [Read] made.
func Open(layout topology.Layout) (a *Account, err error) {
	a = new(Account)
	return a, json.Unmarshal(layout.Text, a)
}

// add takes a configuration, the info that has one, or a list of either.
func (a *Account) add(value any, path, place string) error {
	if list, isList := value.([]any); isList {
		for i, item := range list {
			if err := a.add(item, path, fmt.Sprintf("entry %d of %s", i+1, place)); err != nil {
				return err
			}
		}
		return nil
	}
	fields, _ := value.(map[string]any)
	outer := Entry{Config: fields}
	config, wrapped := fields["config"].(map[string]any)
	has := func(key string) bool { return config[key] != nil }
	if !wrapped {
		config = fields
	}
	e := Entry{Stream: outer.text("stream_name"), Config: config, path: path}
	delete(config, "stream_name")
	switch {
	case slices.ContainsFunc(consumerKeys, has) || e.Stream != "":
		if e.Name() == "" {
			config["name"] = cmp.Or(outer.text("name"), strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
		}
		a.Consumers = append(a.Consumers, e)
	case e.Name() != "":
		a.Streams = append(a.Streams, e)
	case slices.ContainsFunc(streamKeys, has):
		return fmt.Errorf("%s: %s is a stream with no name", path, place)
	case has("streams") || has("consumers") || has("left_out"):
		a.LeftOut, a.Changed = append(a.LeftOut, outer.texts("left_out")...), append(a.Changed, outer.texts("changed")...)
		for _, key := range []string{"streams", "consumers"} {
			if has(key) {
				if err := a.add(fields[key], path, key); err != nil {
					return err
				}
			}
		}
	default:
		return fmt.Errorf("%s: %s is not the configuration of a stream or a consumer", path, place)
	}
	return nil
}
