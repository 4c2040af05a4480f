package definitions

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/drivers/internal/jsonfile"
	"github.com/brokerlab/brokerlab/drivers/topology"
)

var remedies = map[topology.Flaw]func(*Account, topology.Repair) topology.Edit{
	topology.FlawRefused:      (*Account).dropUnknown,
	topology.FlawQueueExpires: (*Account).keepConsumer,
	topology.FlawNoConsumer:   (*Account).addReader,
}

// Mend is a [topology.Mender].
func Mend(load topology.Load, _ *topology.Probed, repairs []topology.Repair) (mended topology.Mended, err error) {
	a, err := Open(load.Layout)
	if err != nil {
		return mended, err
	}
	mended.Edits = make([]topology.Edit, len(repairs))
	for i, r := range repairs {
		if remedy := remedies[r.Flaw]; remedy != nil && r.Alternative == 0 {
			mended.Edits[i] = remedy(a, r)
		}
	}
	if mended.Layout, err = a.layout(); err != nil {
		return mended, err
	}
	// A stream that the lab made up, or cut the sources of, must not replace the real one. Its consumers go with it, unless they were edited.
	streams := slices.DeleteFunc(slices.Clone(a.Streams), func(stream Entry) bool {
		return slices.ContainsFunc(slices.Concat(a.LeftOut, a.Changed), func(said string) bool {
			return strings.HasSuffix(said, " of the stream "+stream.Name()) || strings.Contains(said, "the lab made "+stream.Name()+" with")
		})
	})
	consumers := slices.DeleteFunc(slices.Clone(a.Consumers), func(c Entry) bool {
		return !slices.ContainsFunc(streams, func(stream Entry) bool { return stream.Name() == c.Stream }) &&
			!slices.ContainsFunc(repairs, func(r topology.Repair) bool { return r.Subject == c.Queue() })
	})
	mended.Export, err = jsonfile.Encode(Account{Name: a.Name, Streams: streams, Consumers: consumers})
	return mended, err
}

// config finds a stream by its name, or a consumer by its queue's. It is nil if there is none.
func (a *Account) config(subject string) jsonfile.Table {
	for _, e := range slices.Concat(a.Streams, a.Consumers) {
		if e.Stream == "" && e.Name() == subject || e.Queue() == subject {
			return e.Config
		}
	}
	return nil
}

var unknownField = regexp.MustCompile(`unknown field "([^"]+)"`)

// misnamed has the names that other tools give to a setting.
var misnamed = map[string]string{"replicas": "num_replicas", "durable": "durable_name"}

func (a *Account) dropUnknown(r topology.Repair) topology.Edit {
	config, found := a.config(r.Subject), unknownField.FindStringSubmatch(r.Refusal.Words)
	if found == nil || config[found[1]] == nil {
		return topology.Edit{}
	}
	key, value := found[1], config[found[1]]
	delete(config, key)
	if meant := misnamed[key]; meant != "" && config[meant] == nil {
		config[meant] = value
		return topology.Edit{Text: fmt.Sprintf("rename %q to %q", key, meant)}
	}
	return topology.Edit{Text: fmt.Sprintf("remove %q, which this version does not know", key)}
}

func (a *Account) keepConsumer(r topology.Repair) (edit topology.Edit) {
	c := Entry{Config: a.config(r.Subject)}
	if c.Config == nil {
		return edit
	}
	var done []string
	if c.text("durable_name") == "" {
		c.Config["durable_name"], edit.Remakes = c.Name(), "consumer"
		done = append(done, `set its "durable_name"`)
	}
	if c.number("inactive_threshold") > 0 {
		delete(c.Config, "inactive_threshold")
		done = append(done, `remove its "inactive_threshold"`)
	}
	edit.Text = strings.Join(done, "; ")
	return edit
}

func (a *Account) addReader(r topology.Repair) topology.Edit {
	a.Consumers = append(a.Consumers, Entry{Stream: r.Subject, Config: jsonfile.Table{"durable_name": "worker", "ack_policy": "explicit"}})
	return topology.Edit{Text: `make a durable consumer with "ack_policy": "explicit" together with the stream, for your workers to use`}
}
