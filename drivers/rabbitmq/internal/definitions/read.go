package definitions

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/drivers/internal/jsonfile"
	"github.com/brokerlab/brokerlab/drivers/topology"
)

// maxName is AMQP's own limit.
const maxName = 255

// Knows reports whether a file has any key of a definitions file.
func Knows(file topology.File) (bool, error) {
	if file.Embedded {
		return surely(file)
	}
	return jsonfile.HasKey(file, "queues", "exchanges", "bindings", "policies", "vhosts", "users", "parameters", "rabbit_version", "rabbitmq_version")
}

// surely reports whether a file has an object with a key that only definitions give it.
func surely(file topology.File) (is bool, err error) {
	with := func(keys ...string) jsonfile.Each {
		return func(item json.RawMessage) error {
			has, _ := jsonfile.HasKey(topology.File{Text: item}, keys...) // the item is sound JSON
			is = is || has
			return nil
		}
	}
	if known, err := jsonfile.HasKey(file, "queues", "exchanges", "bindings", "policies", "parameters"); !known {
		return false, err
	}
	object := with("vhost", "auto_delete")
	_ = jsonfile.Decode(file, &struct{ Queues, Exchanges, Bindings, Policies, Parameters jsonfile.Each }{ // a list is no definitions
		object, object, with("destination_type"), with("vhost", "apply-to"), with("vhost"),
	})
	return is, nil
}

// file is an export of a whole server or of one vhost, or a file like one.
type file struct {
	Vhost
	Vhosts       []vhostEntry `json:"vhosts"`
	OriginalName string       `json:"original_vhost_name"` // of an export of one vhost
	Metadata     *Settings    `json:"metadata"`            // likewise

	Version       string `json:"rabbit_version"`
	SecondVersion string `json:"rabbitmq_version"`
	Product       string `json:"product_name"`

	Users            []struct{}  `json:"users"`
	Parameters       []parameter `json:"parameters"`
	GlobalParameters []struct{}  `json:"global_parameters"`
}

type vhostEntry struct {
	Settings
	Metadata *Settings `json:"metadata"`
}

type parameter struct {
	Object
	Component string          `json:"component"`
	Value     json.RawMessage `json:"value"`
}

// Read joins the files, as the broker does a folder of them, and parts them by vhost.
func Read(files []topology.File) (layouts []topology.Layout, err error) {
	r := &reader{vhosts: map[string]*Vhost{}}
	vhosts, err := r.read(files)
	if err != nil {
		return nil, err
	}
	for _, v := range vhosts {
		layout := topology.Layout{Namespace: v.Vhosts[0].Name, Version: r.version}
		if slices.ContainsFunc(v.Exchanges, func(x Exchange) bool { return x.Type == UnknownType }) {
			layout.Remarks = []string{"rabbitmqctl exports no internal exchange. To try the routes through those, export with GET /api/definitions."}
		}
		for _, q := range v.Queues {
			layout.Queues = append(layout.Queues, q.Name)
		}
		if layout.Text, err = jsonfile.Encode(v); err != nil {
			return nil, err
		}
		layouts = append(layouts, layout)
	}
	return layouts, nil
}

// Open returns the vhost of a layout that [Read] made.
func Open(layout topology.Layout) (v *Vhost, err error) {
	v = new(Vhost)
	return v, json.Unmarshal(layout.Text, v)
}

type reader struct {
	vhosts  map[string]*Vhost
	leftOut []string // of the whole server
	version string   // of the first file that names one
}

func (r *reader) read(files []topology.File) (vhosts []*Vhost, err error) {
	if err := jsonfile.CheckSize(files); err != nil {
		return nil, err
	}
	var paths []string
	for _, source := range files {
		if past := count(source); past != nil {
			return nil, errors.Join(err, past)
		}
		var f file
		mistake := jsonfile.Decode(source, &f)
		if mistake == nil {
			mistake = cmp.Or(f.check(source.Path), f.checkNamesStayApart(source))
		}
		if mistake == nil {
			mistake = r.add(&f, source.Path, ownLayout.Match(source.Text))
		}
		err, paths = errors.Join(err, mistake), append(paths, source.Path)
		if past := r.checkLimits(); past != nil {
			return nil, errors.Join(err, fmt.Errorf("%s: %w", source.Path, past))
		}
	}
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(r.vhosts)) {
		if v := r.vhosts[name]; !v.empty() {
			v.LeftOut = append(slices.Clone(r.leftOut), v.LeftOut...)
			if err := v.joinLines(); err != nil {
				return nil, fmt.Errorf("%s: %w", paths[0], err)
			}
			v.tidy()
			vhosts = append(vhosts, v)
		}
	}
	if len(vhosts) == 0 {
		return nil, fmt.Errorf("%s: there is no queue, exchange, binding or policy to load", strings.Join(paths[:min(len(paths), 5)], ", "))
	}
	return vhosts, nil
}

// check finds what no broker could be asked for. Values are for the broker to refuse.
func (f *file) check(path string) (err error) {
	need := func(list string, i int, key, value string, mayBeEmpty bool) {
		switch {
		case err != nil:
		case value == "" && !mayBeEmpty:
			err = fmt.Errorf("%s: entry %d of %s has no %s", path, i+1, list, key)
		case len(value) > maxName:
			err = fmt.Errorf("%s: the %s of entry %d of %s is longer than the limit of %d bytes", path, key, i+1, list, maxName)
		}
	}
	keys := func(list string, i int, arguments jsonfile.Table) {
		for key := range arguments {
			need(list, i, "name of an argument", key, true)
		}
	}
	for i, q := range f.Queues {
		need("queues", i, "name", q.Name, false)
		keys("queues", i, q.Arguments)
	}
	for i, x := range f.Exchanges {
		need("exchanges", i, "name", x.Name, true)
		need("exchanges", i, "type", x.Type, false)
		keys("exchanges", i, x.Arguments)
	}
	for i, b := range f.Bindings {
		need("bindings", i, "source", b.Source, true)
		need("bindings", i, "destination", b.Destination, false)
		need("bindings", i, "routing_key", b.Key, true)
		keys("bindings", i, b.Arguments)
		if err == nil && !slices.Contains([]string{"", "queue", "exchange"}, b.DestinationType) {
			err = fmt.Errorf("%s: the destination_type of entry %d of bindings must be queue or exchange", path, i+1)
		}
	}
	for i, p := range f.Policies {
		need("policies", i, "name", p.Name, false)
	}
	return err
}

// ownLayout matches the start of a file that the lab has written.
var ownLayout = regexp.MustCompile(`\A\{\r?\n "vhosts": \[`)

func (r *reader) add(f *file, path string, own bool) error {
	fallback := cmp.Or(f.OriginalName, "/")
	if len(f.Vhosts) == 1 {
		fallback = cmp.Or(f.Vhosts[0].Name, fallback)
	}
	in := func(name *string) *Vhost {
		*name = cmp.Or(*name, fallback)
		if r.vhosts[*name] == nil {
			r.vhosts[*name] = &Vhost{Vhosts: []Settings{{Name: *name}}}
		}
		return r.vhosts[*name]
	}
	for _, entry := range append(f.Vhosts, vhostEntry{Metadata: f.Metadata}) {
		// An import reads the type only from the metadata.
		switch beside := entry.DefaultQueueType; {
		case entry.Metadata != nil && entry.Metadata.DefaultQueueType != "":
			entry.DefaultQueueType = entry.Metadata.DefaultQueueType
		case !own && !slices.Contains([]string{"", "undefined", "classic"}, beside):
			v := in(&entry.Name)
			v.Changed = append(v.Changed, `An import ignores a vhost's default_queue_type unless it is inside "metadata", and so did the lab.`)
			continue
		}
		if entry.DefaultQueueType != "" && entry.DefaultQueueType != "undefined" {
			in(&entry.Name).Vhosts[0].DefaultQueueType = entry.DefaultQueueType
		}
	}
	r.version = cmp.Or(r.version, f.Version, f.SecondVersion)
	if f.fromCtl() {
		f.allowForCtl(in)
	}
	gather(f.Queues, func(q *Queue) *[]Queue { return &in(&q.Vhost).Queues })
	gather(f.Exchanges, func(x *Exchange) *[]Exchange { return &in(&x.Vhost).Exchanges })
	gather(f.Bindings, func(b *Binding) *[]Binding { return &in(&b.Vhost).Bindings })
	gather(f.Policies, func(p *Policy) *[]Policy { return &in(&p.Vhost).Policies })
	gather(f.OperatorPolicies, func(p *Policy) *[]Policy { return &in(&p.Vhost).OperatorPolicies })
	for _, p := range f.Parameters {
		v := in(&p.Vhost)
		if p.Component != "operator_policy" {
			v.LeftOut = append(v.LeftOut, fmt.Sprintf("the %s %s", cmp.Or(p.Component, "parameter"), p.Name))
			continue
		}
		policy, err := p.operatorPolicy()
		if err != nil {
			return fmt.Errorf("%s: the value of the operator policy %q: %w", path, p.Name, err)
		}
		v.OperatorPolicies = append(v.OperatorPolicies, policy)
	}
	if len(f.LeftOut)+len(f.Changed) > 0 { // the lab wrote this file
		v := in(new(string))
		v.LeftOut, v.Changed = append(v.LeftOut, f.LeftOut...), append(v.Changed, f.Changed...)
	}
	if len(f.Users) > 0 {
		r.leftOut = append(r.leftOut, "users, with their passwords and permissions")
	}
	if len(f.GlobalParameters) > 0 {
		r.leftOut = append(r.leftOut, "global parameters")
	}
	return nil
}

func gather[T any](objects []T, listOf func(*T) *[]T) {
	for i := range objects {
		list := listOf(&objects[i])
		*list = append(*list, objects[i])
	}
}

// operatorPolicy reads the parameter in which an export has one. Its definition may be a list of pairs.
func (p parameter) operatorPolicy() (policy Policy, err error) {
	var value struct {
		Policy
		Definition json.RawMessage `json:"definition"`
	}
	if err := json.Unmarshal(p.Value, &value); err != nil {
		return policy, err
	}
	policy = value.Policy
	var pairs [][2]json.RawMessage
	if json.Unmarshal(value.Definition, &pairs) == nil {
		var fields []string
		for _, pair := range pairs {
			fields = append(fields, string(pair[0])+":"+string(pair[1]))
		}
		value.Definition = []byte("{" + strings.Join(fields, ",") + "}")
	}
	policy.Object = p.Object
	err = json.Unmarshal(value.Definition, &policy.Definition)
	return policy, err
}
