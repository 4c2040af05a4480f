package definitions

import (
	"fmt"
	"slices"
	"strings"
)

// UnknownType is that of an exchange which the files show to exist, and do not describe. No broker has it.
const UnknownType = "x-brokerlab-unknown"

// fromCtl reports whether rabbitmqctl export_definitions wrote the file. The HTTP API's export names the product, and
// says of each exchange whether it is internal.
func (f *file) fromCtl() bool {
	return f.SecondVersion != "" && f.Product == "" &&
		!slices.ContainsFunc(f.Exchanges, func(x Exchange) bool { return x.Internal.set }) &&
		!slices.ContainsFunc(f.Queues, func(q Queue) bool { return q.Type == "" })
}

// allowForCtl makes up for what that command leaves out while it keeps their bindings: internal exchanges, and
// exclusive queues.
func (f *file) allowForCtl(in func(vhost *string) *Vhost) {
	queues, exchanges := map[Object]bool{}, map[Object]bool{}
	for _, q := range f.Queues {
		queues[q.Object] = true
	}
	for _, x := range f.Exchanges {
		exchanges[x.Object] = true
	}
	f.Bindings = slices.DeleteFunc(f.Bindings, func(b Binding) bool {
		exclusive := !b.ToExchange() && !queues[Object{b.Vhost, b.Destination}]
		if exclusive {
			v := in(&b.Vhost)
			v.LeftOut = append(v.LeftOut, "the bindings of exclusive queues, which rabbitmqctl exports without the queues")
		}
		return exclusive
	})
	for _, b := range f.Bindings {
		ends := []string{b.Source}
		if b.ToExchange() {
			ends = append(ends, b.Destination)
		}
		for _, name := range ends {
			x := Object{b.Vhost, name}
			if exchanges[x] || name == "" || strings.HasPrefix(name, "amq.") {
				continue
			}
			exchanges[x], f.Exchanges = true, append(f.Exchanges, Exchange{Object: x, Type: UnknownType, Internal: Is(true)})
			v := in(&x.Vhost)
			v.LeftOut = append(v.LeftOut, fmt.Sprintf("the internal exchange %s, which rabbitmqctl does not export", name))
		}
	}
}
