package definitions

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"

	"github.com/brokerlab/brokerlab/drivers/internal/jsonfile"
	"github.com/brokerlab/brokerlab/drivers/topology"
)

// Operator is the Messaging Topology Operator. Its defaults are not an import's: an exchange is transient unless it is
// called durable.
var Operator = &topology.Operator{Group: "rabbitmq.com", Convert: convert}

// resourceKinds add a resource to its vhost.
var resourceKinds = map[string]func(v *Vhost, r topology.Resource, spec jsonfile.Spec){
	"Queue":       addQueue,
	"Exchange":    addExchange,
	"Binding":     addBinding,
	"SuperStream": addSuperStream,
	"Policy": func(v *Vhost, _ topology.Resource, spec jsonfile.Spec) {
		v.Policies = append(v.Policies, policyOf(spec, "all"))
	},
	"OperatorPolicy": func(v *Vhost, _ topology.Resource, spec jsonfile.Spec) {
		v.OperatorPolicies = append(v.OperatorPolicies, policyOf(spec, "queues"))
	},
	"Vhost": func(v *Vhost, _ topology.Resource, spec jsonfile.Spec) {
		v.Vhosts[0] = Settings{Name: spec.Need("name"), DefaultQueueType: jsonfile.Take(spec, "defaultQueueType", "")}
		if spec.Has("limits") {
			v.LeftOut = append(v.LeftOut, "the limits of the vhost")
		}
		spec.Skip("limits", "tags", "tracing")
	},
	"Shovel":     nil,
	"Federation": nil,
}

// unsaidDurable says what becomes of a resource that leaves out durable.
var unsaidDurable = map[string]string{
	"Queue":    "A Queue that leaves out durable was tried as durable; an operator from before July 2026 makes it transient.",
	"Exchange": "The operator makes an Exchange that leaves out durable transient, so a restart may take it and its bindings.",
}

// cluster is a RabbitmqCluster. A chart gives some resources a namespace and not others, so that may be empty.
type cluster struct{ namespace, name string }

// part is what one resource defines.
type part struct {
	*Vhost
	place   string
	cluster cluster
}

func convert(resources []topology.Resource) (files []topology.File, remarks []string, err error) {
	var parts []part
	queues := 0
	for _, r := range resources {
		add, known := resourceKinds[r.Kind]
		if !known {
			continue
		}
		spec := jsonfile.SpecOf(r)
		v := &Vhost{Vhosts: []Settings{{Name: cmp.Or(jsonfile.Take(spec, "vhost", ""), "/")}}}
		parts = append(parts, part{v, r.Place(), clusterOf(r, spec)})
		if add == nil {
			v.LeftOut = []string{fmt.Sprintf("the %s %s", r.Kind, r.Name)}
			continue
		}
		if remark := unsaidDurable[r.Kind]; remark != "" && !spec.Has("durable") {
			remarks = append(remarks, remark)
		}
		add(v, r, spec)
		spec.Skip("deletionPolicy")
		unknown, mistake := spec.Close()
		v.LeftOut, err = append(v.LeftOut, unknown...), errors.Join(err, mistake)
		queues += len(v.Queues)
		if queues > maxBindings { // a few lines can ask for thousands of partitions
			return nil, nil, fmt.Errorf("%s: the resources are past the limit of %d queues", r.Place(), maxBindings)
		}
	}
	keepClustersApart(parts)
	for _, p := range parts {
		text, mistake := jsonfile.Encode(p.Vhost)
		files, err = append(files, topology.File{Path: p.place, Text: text}), errors.Join(err, mistake)
	}
	return files, slices.Compact(slices.Sorted(slices.Values(remarks))), err
}

// keepClustersApart adds its cluster to the name of each vhost that several have.
func keepClustersApart(parts []part) {
	tellApart := func(group, by func(part) string) (differ map[string]bool) {
		first, differ := map[string]string{}, map[string]bool{}
		for _, p := range parts {
			first[group(p)] = cmp.Or(first[group(p)], by(p))
			differ[group(p)] = differ[group(p)] || by(p) != "" && by(p) != first[group(p)]
		}
		return differ
	}
	inNamespaces := tellApart(func(p part) string { return p.cluster.name }, func(p part) string { return p.cluster.namespace })
	clusterName := func(p part) string {
		if inNamespaces[p.cluster.name] {
			return path.Join(p.cluster.namespace, p.cluster.name)
		}
		return p.cluster.name
	}
	inClusters := tellApart(func(p part) string { return p.Vhosts[0].Name }, clusterName)
	for _, p := range parts {
		if inClusters[p.Vhosts[0].Name] && clusterName(p) != "" {
			p.Vhosts[0].Name += " of " + clusterName(p)
		}
	}
}

// clusterOf names the cluster that a resource is for, with its namespace if the file gives that.
func clusterOf(r topology.Resource, spec jsonfile.Spec) cluster {
	reference := jsonfile.Take(spec, "rabbitmqClusterReference", struct {
		Name, Namespace  string
		ConnectionSecret struct{ Name string }
	}{})
	return cluster{cmp.Or(reference.Namespace, r.Namespace), cmp.Or(reference.Name, reference.ConnectionSecret.Name)}
}

func argumentsOf(spec jsonfile.Spec) jsonfile.Table {
	return jsonfile.Take(spec, "arguments", jsonfile.Table{})
}

func addQueue(v *Vhost, _ topology.Resource, spec jsonfile.Spec) {
	q := Queue{
		Object: Object{Name: spec.Need("name")}, Arguments: jsonfile.Table{},
		Durable: Is(jsonfile.Take(spec, "durable", true)), AutoDelete: Is(jsonfile.Take(spec, "autoDelete", false)),
	}
	maps.Copy(q.Arguments, argumentsOf(spec))
	if kind := jsonfile.Take(spec, "type", ""); kind != "" {
		q.Arguments["x-queue-type"] = kind
	}
	spec.Skip("deleteIfEmpty", "deleteIfUnused")
	v.Queues = append(v.Queues, q)
}

func addExchange(v *Vhost, _ topology.Resource, spec jsonfile.Spec) {
	v.Exchanges = append(v.Exchanges, Exchange{
		Object: Object{Name: spec.Need("name")}, Type: jsonfile.Take(spec, "type", "direct"), Arguments: argumentsOf(spec),
		Durable: Is(jsonfile.Take(spec, "durable", false)), AutoDelete: Is(jsonfile.Take(spec, "autoDelete", false)),
	})
}

func addBinding(v *Vhost, _ topology.Resource, spec jsonfile.Spec) {
	b := Binding{
		Source: spec.Need("source"), Destination: spec.Need("destination"), DestinationType: spec.Need("destinationType"),
		Key: jsonfile.Take(spec, "routingKey", ""), Arguments: argumentsOf(spec),
	}
	if b.DestinationType != "queue" && !b.ToExchange() {
		spec.Fail("destinationType", "must be queue or exchange")
	}
	v.Bindings = append(v.Bindings, b)
}

func policyOf(spec jsonfile.Spec, applyTo string) Policy {
	return Policy{
		Object: Object{Name: spec.Need("name")}, Pattern: jsonfile.Take(spec, "pattern", ""), ApplyTo: jsonfile.Take(spec, "applyTo", applyTo),
		Priority: jsonfile.Take[Priority](spec, "priority", 0), Definition: jsonfile.Take(spec, "definition", jsonfile.Table{}),
	}
}

// addSuperStream names the parts after the resource, and not after its spec, as the operator does.
func addSuperStream(v *Vhost, r topology.Resource, spec jsonfile.Spec) {
	spec.Skip("name")
	partitions, keys := jsonfile.Take(spec, "partitions", 3), jsonfile.Take[[]string](spec, "routingKeys", nil)
	if partitions < 1 || partitions > maxObjects {
		spec.Fail("partitions", fmt.Sprintf("must be from 1 to %d", maxObjects))
		return
	}
	if keys != nil && len(keys) != partitions {
		spec.Fail("routingKeys", "must have one key for each partition")
		return
	}
	v.Exchanges = append(v.Exchanges, Exchange{Object: Object{Name: r.Name}, Type: "direct", Durable: Is(true)})
	for i := range partitions {
		key := strconv.Itoa(i)
		if keys != nil {
			key = keys[i]
		}
		name := r.Name + "-" + key
		v.Queues = append(v.Queues, Queue{Object: Object{Name: name}, Durable: Is(true), Arguments: jsonfile.Table{"x-queue-type": "stream"}})
		v.Bindings = append(v.Bindings, Binding{
			Source: r.Name, Destination: name, DestinationType: "queue", Key: key, Arguments: jsonfile.Table{"x-stream-partition-order": i},
		})
	}
}
