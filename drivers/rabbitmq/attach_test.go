package rabbitmq_test

import (
	"fmt"
	"net"
	"net/url"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/server"
	"github.com/brokerlab/brokerlab/internal/engine/launch"
	"github.com/brokerlab/brokerlab/internal/tests/testkit"
)

// testAttached runs scenarios on a server that holds other data, as a user whose password needs escaping.
func testAttached(t *testing.T, cluster launch.Cluster) {
	const password = "s3cret@:/#?% +"
	to := testkit.Must(server.EndpointOf(cluster.Server(), 0))(t)
	api := testkit.Must(rabbithole.NewClient(to.Management, to.User, to.Password))(t)
	for user, tag := range map[string]string{"lab user": "administrator", "onlooker": "monitoring"} {
		response, err := api.PutUser(user, rabbithole.UserSettings{Password: password, Tags: []string{tag}})
		testkit.Check(t, err)
		testkit.Check(t, response.Body.Close())
	}
	_, streamPort, _ := net.SplitHostPort(to.Stream)
	attachAs := func(user string) drivers.Server {
		return drivers.Server{Version: cluster.Server().Version, Attached: &drivers.Attachment{
			URL:     (&url.URL{Scheme: "amqp", User: url.UserPassword(user, password), Host: to.AMQP}).String(),
			Options: map[string]string{"management-url": to.Management, "stream-port": streamPort},
		}}
	}

	// The scenarios have a queue of this name too, and one deletes it.
	channel := testkit.Must(dial(t, to, "/").Channel())(t)
	testkit.Check(t, channel.Confirm(false))
	testkit.Must(channel.QueueDeclare("work", true, false, false, false, nil))(t)
	testkit.Must(channel.PublishWithDeferredConfirm("", "work", true, false, amqp.Publishing{Body: []byte("theirs")}))(t).Wait()
	vhosts := func() map[string]bool {
		names := map[string]bool{}
		for _, vhost := range testkit.Must(api.ListVhosts())(t) {
			names[vhost.Name] = true
		}
		return names
	}
	before := vhosts()

	for _, outcome := range testScenarios(t, borrowed{cluster, attachAs("lab user")}, "native") {
		if seen := outcome.Seen; strings.Contains(fmt.Sprint(seen.Calls, seen.Notes, seen.Reason, seen.Facts), "s3cret") {
			t.Errorf("%s shows the password", outcome.Cell.Scenario.ID)
		}
	}
	_, err := rabbitmq.Broker().Driver.Open(t.Context(), attachAs("onlooker"), drivers.Cell{Name: "c", Target: "rabbitmq-classic"}, silent{})
	if err == nil || !strings.Contains(err.Error(), "administrator") || strings.Contains(err.Error(), "s3cret") {
		t.Errorf("a user who cannot make a vhost got %v", err)
	}

	if diff := cmp.Diff(before, vhosts()); diff != "" {
		t.Errorf("vhosts changed:\n%s", diff)
	}
	if m, _, err := channel.Get("work", true); err != nil || string(m.Body) != "theirs" || m.Redelivered {
		t.Errorf("the server's own message is now %q, redelivered %v, error %v", m.Body, m.Redelivered, err)
	}
}

func dial(t testing.TB, to server.Endpoint, vhost string) *amqp.Connection {
	conn := testkit.Must(amqp.DialConfig("amqp://"+to.AMQP, amqp.Config{
		SASL: []amqp.Authentication{&amqp.PlainAuth{Username: to.User, Password: to.Password}}, Vhost: vhost,
	}))(t)
	t.Cleanup(func() { _ = conn.Close() }) // the broker has closed it already if its vhost is gone
	return conn
}
