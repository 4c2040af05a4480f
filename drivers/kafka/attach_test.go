package kafka

import (
	"context"
	"crypto/tls"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kafka/internal/wire"
	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/internal/engine/launch"
	"github.com/brokerlab/brokerlab/internal/tests/testcert"
	"github.com/brokerlab/brokerlab/internal/tests/testkit"
)

const (
	teamUser     = "team"
	teamPassword = "s3cret@:/#?%+"
)

// startStaging starts a team's own server: Kafka's own floors, and a listener with TLS and SCRAM.
func startStaging(t *testing.T) (server drivers.Server, addr string, trust *tls.Config) {
	certs, broker := testcert.New(t), Broker()
	floors := regexp.MustCompile(`(?m)^group\..*(min|max)\..*\n`)
	configure := broker.Recipe.Configure
	broker.Recipe.Ports = map[string]int{wire.ClientPort: 9092, "secure": 9094}
	broker.Recipe.Configure = func(node drivers.Node) (drivers.Setup, error) {
		setup, err := configure(node)
		listener := fmt.Sprintf("listeners=SECURE://127.0.0.1:%d,", node.Port(1, "secure"))
		text := strings.NewReplacer("listeners=", listener, "protocol.map=", "protocol.map=SECURE:SASL_SSL,").Replace(setup.Files["server.properties"])
		setup.Files["server.properties"] = floors.ReplaceAllString(text, "") + strings.Join([]string{
			"listener.name.secure.sasl.enabled.mechanisms=SCRAM-SHA-512",
			"listener.name.secure.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;",
			"ssl.keystore.type=PEM",
			"ssl.keystore.key=" + strings.ReplaceAll(certs.Key, "\n", `\n`),
			"ssl.keystore.certificate.chain=" + strings.ReplaceAll(certs.Cert, "\n", `\n`),
		}, "\n")
		setup.Prepare = append(setup.Prepare, "--add-scram", fmt.Sprintf("SCRAM-SHA-512=[name=%s,password=%s]", teamUser, teamPassword))
		return setup, err
	}
	launcher := testkit.Must(launch.New(launch.Options{Launcher: launch.Local}))(t)
	cluster := testkit.Must(launcher.Start(t.Context(), launch.Spec{Broker: broker, Version: testVersion}))(t)
	t.Cleanup(func() { testkit.Check(t, cluster.Stop()) })
	return cluster.Server(), cluster.Server().Nodes.Addr(1, "secure"), certs.Config
}

// It uses the names that the team has, leaves a transaction open, and ends with members in its groups, one of them dead.
const attachedScenario = `
steps:
  - queue: {name: packers, topics: [orders.created], native: {kafka: {group: {consumer.session.timeout.ms: 50000}}}}
  - consumer: {name: packer, queue: packers, on_message: [ack, {retry: 1ms}, ack]}
  - consumer: {name: reader, queue: packers, from: first}
  - consumer: {name: listener, topics: [orders.created]}
  - publish: {topic: orders.created, count: 2}
  - publish: {topic: orders.created, confirm: none}
  - publish: {topic: made.unasked, atomic: open}
  - await: len(acked("packer")) == 3
  - settle
  - crash: listener
observe: {done: sort(acked("packer")), read: received("reader"), heard: received("listener")}
expect: [{facts: {done: [1, 2, 3], read: [1, 2, 3], heard: [1, 2, 3]}}]`

func TestAnAttachedServerIsLeftAsItWas(t *testing.T) {
	server, addr, trust := startStaging(t)
	attach := func(password string, trust *tls.Config) launch.Options {
		address := url.URL{Scheme: "kafkas", User: url.UserPassword(teamUser, password), Host: addr}
		return launch.Options{Launcher: launch.Attach, Attachments: map[string]drivers.Attachment{"kafka": {URL: address.String(), TLSConfig: trust}}}
	}
	client := testkit.Must(testkit.Must(wire.NewDialer(server))(t).Client(kgo.AllowAutoTopicCreation()))(t)
	defer client.Close()
	admin := kadm.NewClient(client.Client)
	testkit.Check(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: "orders.created", Value: []byte("theirs")}).FirstErr())
	theirs := kadm.Offsets{}
	theirs.AddOffset("orders.created", 0, 0, -1)
	testkit.Check(t, admin.CommitAllOffsets(t.Context(), "packers", theirs))

	s := testkit.Must(parse("attached", attachedScenario))(t)
	records := runAll(t, attach(teamPassword, trust), "", nil, s)
	checkExpected(t, records)
	if got := records[0].Cell.Version; !strings.HasPrefix(testVersion, got+".") {
		t.Errorf("the server was taken for version %q", got)
	}

	// The broker learns of a deletion a moment after the controller has answered.
	var left []string
	soon, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	_ = kit.Until(soon, func() (bool, error) {
		topics := testkit.Must(wire.Topics(t.Context(), client.Client, nil))(t).Names()
		left = slices.Concat(slices.DeleteFunc(topics, func(name string) bool { return strings.HasPrefix(name, "__") }),
			testkit.Must(admin.ListGroups(t.Context()))(t).Groups(), groupsWithConfigs(t, client),
			testkit.Must(admin.ListTransactions(t.Context(), nil, []string{"Ongoing"}))(t).TransactionalIDs())
		return len(left) == 2, nil
	})
	if !slices.Equal(left, []string{"orders.created", "packers"}) {
		t.Errorf("the server now has %q", left)
	}
	if ends := testkit.Must(wire.Ends(t.Context(), client.Client, false, "orders.created"))(t); !slices.Equal(slices.Collect(maps.Values(ends)), []int64{1}) {
		t.Errorf("the team's topic ends at %v", ends)
	}

	for want, options := range map[string]launch.Options{
		"SASL_AUTHENTICATION_FAILED": attach("wr0ng", trust),
		"certificate":                attach(teamPassword, nil),
	} {
		seen := runAll(t, options, "", nil, s)[0].Seen
		if !strings.Contains(seen.Reason, want) || strings.Contains(seen.Reason, "wr0ng") || strings.Contains(seen.Reason, "s3cret") {
			t.Errorf("the cell is %s (%s), want an error with %q and no password", seen.Status, seen.Reason, want)
		}
	}
}

// groupsWithConfigs lists those whose configs would outlive them. A server before 4.1 cannot be asked.
func groupsWithConfigs(t *testing.T, client *wire.Client) (names []string) {
	if strings.HasPrefix(testVersion, "4.0.") {
		return nil
	}
	request := kmsg.ListConfigResourcesRequest{ResourceTypes: []int8{int8(kmsg.ConfigResourceTypeGroupConfig)}}
	for _, resource := range testkit.Must(request.RequestWith(t.Context(), client))(t).ConfigResources {
		names = append(names, "configs of "+resource.Name)
	}
	return names
}
