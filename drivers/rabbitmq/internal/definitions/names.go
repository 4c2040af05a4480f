package definitions

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/brokerlab/brokerlab/drivers/topology"
)

// checkNamesStayApart refuses a file in which two objects differ only in what was cut out as a credential.
func (f *file) checkNamesStayApart(source topology.File) (err error) {
	var written struct{ Queues, Exchanges []Object }
	if bytes.Contains(source.Text, []byte("://")) {
		_ = json.Unmarshal(source.Text, &written) // with a bare placeholder it is no JSON, and gives no names
	}
	type name struct {
		Object
		ofQueue bool
	}
	was := map[name]Object{}
	check := func(now name, before Object) error {
		if other, taken := was[now]; taken && other != before {
			return fmt.Errorf("%s: two names are both %q once the lab has cut out what looks like a credential; rename one", source.Path, now.Name)
		}
		was[now] = before
		return nil
	}
	for i, before := range written.Queues {
		err = cmp.Or(err, check(name{f.Queues[i].Object, true}, before))
	}
	for i, before := range written.Exchanges {
		err = cmp.Or(err, check(name{f.Exchanges[i].Object, false}, before))
	}
	return err
}

// joinLines takes line breaks out of the names of queues and exchanges, as the broker does with any name that comes by AMQP.
func (v *Vhost) joinLines() error {
	joiner := strings.NewReplacer("\r", "", "\n", "")
	join := func(kind string, name *string, was map[string]string) error {
		joined := joiner.Replace(*name)
		if other, taken := was[joined]; taken && other != *name {
			return fmt.Errorf("AMQP takes line breaks out of names, so no client can tell the %s %q from %q", kind, *name, other)
		}
		if joined != *name {
			v.Changed = append(v.Changed, fmt.Sprintf("AMQP takes line breaks out of names, so the lab tried the %s %q as %q.", kind, *name, joined))
		}
		was[joined], *name = *name, joined
		return nil
	}
	queues, exchanges := map[string]string{}, map[string]string{}
	for i := range v.Queues {
		if err := join("queue", &v.Queues[i].Name, queues); err != nil {
			return err
		}
	}
	for i := range v.Exchanges {
		if err := join("exchange", &v.Exchanges[i].Name, exchanges); err != nil {
			return err
		}
	}
	for i := range v.Bindings {
		b := &v.Bindings[i]
		b.Source, b.Destination = joiner.Replace(b.Source), joiner.Replace(b.Destination)
	}
	return nil
}
