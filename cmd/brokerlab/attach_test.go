package main

import (
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	natsd "github.com/nats-io/nats-server/v2/server"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq"
	"github.com/brokerlab/brokerlab/internal/engine/launch"
	"github.com/brokerlab/brokerlab/internal/language/judging"
	"github.com/brokerlab/brokerlab/internal/output/report"
	"github.com/brokerlab/brokerlab/internal/tests/testcert"
	"github.com/brokerlab/brokerlab/internal/tests/testkit"
)

// secret is the part of each password that reads the same however it is escaped.
const secret, password = "s3cret", secret + "/@:# +"

const outage = `format: 1
id: outage
steps:
  - queue: {name: packers, topics: [orders.created]}
  - kill: {node: 1}
  - restart: {node: 1}
observe:
  kept: exists("packers")
`

// startTLSRabbitMQ starts a broker whose AMQP and stream listeners for TLS want a client's certificate.
func startTLSRabbitMQ(t *testing.T, certs testcert.Set) drivers.Server {
	broker := rabbitmq.Broker()
	broker.Recipe.Ports["amqps"], broker.Recipe.Ports["streams"], broker.Recipe.Ports["https"] = 5671, 5551, 15671
	configure := broker.Recipe.Configure
	broker.Recipe.Configure = func(node drivers.Node) (drivers.Setup, error) {
		setup, err := configure(node)
		if err != nil {
			return setup, err
		}
		setup.Files["ca.pem"], setup.Files["cert.pem"], setup.Files["key.pem"] = certs.CA, certs.Cert, certs.Key
		conf := fmt.Sprintf(`listeners.ssl.default = %s:%d
stream.listeners.ssl.default = %[1]s:%[3]d
management.ssl.ip = %[1]s
management.ssl.port = %[4]d
ssl_options.verify = verify_peer
ssl_options.fail_if_no_peer_cert = true
`, node.Listen, node.Port(1, "amqps"), node.Port(1, "streams"), node.Port(1, "https"))
		for key, file := range map[string]string{"cacertfile": "ca.pem", "certfile": "cert.pem", "keyfile": "key.pem"} {
			conf += fmt.Sprintf("ssl_options.%s = %s\nmanagement.ssl.%[1]s = %[2]s\n", key, path.Join(node.ConfigDir, file))
		}
		setup.Files["conf.d/95-tls.conf"] = conf
		return setup, nil
	}
	launcher := testkit.Must(launch.New(launch.Options{Launcher: launch.Local}))(t)
	cluster := testkit.Must(launcher.Start(t.Context(), launch.Spec{Broker: broker}))(t)
	t.Cleanup(func() { testkit.Check(t, cluster.Stop()) })
	return cluster.Server()
}

func TestAttachToRabbitMQ(t *testing.T) {
	t.Parallel()
	certs := testcert.New(t)
	server := startTLSRabbitMQ(t, certs)
	addr := func(name string) string { return server.Nodes.Addr(1, name) }
	port := func(name string) string { return strings.TrimPrefix(addr(name), "127.0.0.1:") }

	api := testkit.Must(rabbithole.NewClient("http://"+addr("management"), server.User, server.Password))(t)
	testkit.Check(t, testkit.Must(api.PutVhost("brokerlab-theirs", rabbithole.VhostSettings{}))(t).Body.Close())                                          //nolint:bodyclose // closed here
	testkit.Check(t, testkit.Must(api.PutUser("lab", rabbithole.UserSettings{Password: password, Tags: []string{"administrator"}}))(t).Body.Close())      //nolint:bodyclose // closed here
	testkit.Check(t, testkit.Must(api.UpdatePermissionsIn("/", "lab", rabbithole.Permissions{Configure: ".*", Write: ".*", Read: ".*"}))(t).Body.Close()) //nolint:bodyclose // closed here

	// The scenarios use this queue's name and its topic.
	conn := testkit.Must(amqp.Dial(withUser("amqp", server.User, server.Password, addr("amqp"))))(t)
	defer func() { testkit.Check(t, conn.Close()) }()
	channel := testkit.Must(conn.Channel())(t)
	testkit.Check(t, channel.Confirm(false))
	testkit.Must(channel.QueueDeclare("packers", true, false, false, false, nil))(t)
	testkit.Check(t, channel.QueueBind("packers", "orders.#", "amq.topic", false, nil))
	testkit.Must(channel.PublishWithDeferredConfirm("amq.topic", "orders.created", true, false, amqp.Publishing{Body: []byte("theirs")}))(t).Wait()

	d := newDesk(t, map[string]string{
		"ca.pem": certs.CA, "cert.pem": certs.Cert, "key.pem": certs.Key, "other.pem": testcert.New(t).CA, "outage.yaml": outage,
	})
	call := func(args ...string) []string {
		return append([]string{
			"--target", "rabbitmq", "--rabbitmq-url", withUser("amqps", "lab", password, addr("amqps")),
			"--rabbitmq-management-url", "https://" + addr("https"), "--rabbitmq-stream-port", port("streams"),
			"--rabbitmq-tls-ca", "ca.pem", "--rabbitmq-tls-cert", "cert.pem", "--rabbitmq-tls-key", "key.pem",
		}, args...)
	}
	d.attach(call("--tag", "core"), 0, "rabbitmqctl delete_vhost")
	d.checkAttached(7 * 3)
	d.attach(call("outage.yaml", "worker-crash"), 3, "Not checked: outage.")
	if status := d.cells("out")["outage rabbitmq-quorum"]; status != "skipped" {
		t.Errorf("the fault scenario is %q", status)
	}

	// Of a flag that is given twice, the last counts.
	for _, wrong := range []struct{ flag, value, cause string }{
		{"url", withUser("amqps", "lab", secret, addr("amqps")), "username or password not allowed"},
		{"url", "amqps://lab:" + password + "@" + addr("amqps"), "percent-encode"},
		{"url", withUser("amqps", "lab", password, addr("amqps")) + "/brokerlab-theirs", "access to vhost"},
		{"url", withUser("amqps", "lab", password, addr("amqp")), "does not look like a TLS handshake"},
		{"tls-ca", "other.pem", "certificate signed by unknown authority"},
		{"management-url", "https://lab:" + secret + "@" + addr("https"), "takes its credentials from the AMQP URL"},
		{"stream-port", port("amqp"), "the stream plugin's port, " + addr("amqp")},
	} {
		d.attach(call("worker-crash", "--rabbitmq-"+wrong.flag, wrong.value), 3, wrong.cause)
	}
	// TLS 1.3 turns a client away after its handshake, so the words depend on what it was doing then.
	d.attach(call("worker-crash", "--rabbitmq-tls-cert=", "--rabbitmq-tls-key="), 3, "AMQP at "+addr("amqps"))

	d.write("stuck.yaml", strings.Replace(stuck, "nats-jetstream", "rabbitmq-classic", 1))
	d.keepCleanAtHome()
	d.killWhenStuck(call("stuck.yaml")...)
	prefix := regexp.MustCompile(`begin with (brokerlab-\w+)`).FindStringSubmatch(d.run([]string{"clean"}, 0, "RabbitMQ at "+addr("amqps")))
	left := slices.DeleteFunc(testkit.Must(api.ListVhosts())(t), func(v rabbithole.VhostInfo) bool { return prefix == nil || !strings.HasPrefix(v.Name, prefix[1]) })
	if len(left) != 1 {
		t.Fatalf("clean named %q, which matches %v", prefix, left)
	}
	testkit.Check(t, testkit.Must(api.DeleteVhost(left[0].Name))(t).Body.Close()) //nolint:bodyclose // closed here

	var vhosts []string
	for _, vhost := range testkit.Must(api.ListVhosts())(t) {
		vhosts = append(vhosts, vhost.Name)
	}
	if slices.Sort(vhosts); !slices.Equal(vhosts, []string{"/", "brokerlab-theirs"}) {
		t.Errorf("the server has the vhosts %q", vhosts)
	}
	if m, _, err := channel.Get("packers", true); err != nil || string(m.Body) != "theirs" || m.Redelivered || m.MessageCount != 0 {
		t.Errorf("the server's own queue gave %+v: %v", m, err)
	}
}

func TestAttachToNATS(t *testing.T) {
	t.Parallel()
	certs := testcert.New(t)
	server := testkit.Must(natsd.NewServer(&natsd.Options{
		Host: "127.0.0.1", Port: natsd.RANDOM_PORT, NoSigs: true, JetStream: true, StoreDir: t.TempDir(),
		TLSConfig: certs.Config, TLSTimeout: 60, AuthTimeout: 60, Username: "lab", Password: password,
	}))(t)
	server.Start()
	defer server.WaitForShutdown()
	defer server.Shutdown()
	if !server.ReadyForConnections(time.Minute) {
		t.Fatal("the server did not start")
	}
	d := newDesk(t, map[string]string{"ca.pem": certs.CA})
	call := func(password string, args ...string) []string {
		address := withUser("tls", "lab", password, server.Addr().String())
		return append([]string{"worker-crash", "--target", "nats", "--nats-url", address}, args...)
	}
	d.attach(call(password, "--nats-tls-ca", "ca.pem"), 0)
	d.checkAttached(2)
	d.attach(call(secret, "--nats-tls-ca", "ca.pem"), 3, "Authorization Violation")
	d.attach(call(password), 3, "failed to verify certificate")
	if left := testkit.Must(server.Jsz(nil))(t).Streams; left != 0 {
		t.Errorf("%d streams were left behind", left)
	}
}

// attach runs compare on a server that the arguments name, and looks for the password in all that came of it.
func (d desk) attach(args []string, code int, phrases ...string) {
	d.t.Helper()
	compare := []string{"compare", "--launcher", "attach", "--verbose", "--out", "out"}
	d.checkNoPassword(d.run(append(compare, args...), code, phrases...))
}

// checkNoPassword looks in what was printed, and in the names and contents of the desk's files.
func (d desk) checkNoPassword(printed string) {
	d.t.Helper()
	if strings.Contains(printed, secret) {
		d.t.Errorf("the password was printed:\n%s", printed)
	}
	for _, dir := range []string{d.dir, d.tmp} {
		testkit.Check(d.t, filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
			if strings.Contains(name, secret) || err == nil && !entry.IsDir() && strings.Contains(string(testkit.Must(os.ReadFile(name))(d.t)), secret) {
				d.t.Errorf("the password is in %s, after:\n%s", name, printed)
			}
			return err
		}))
	}
}

// checkAttached wants that many cells in the last report, each of which ran and was as expected.
func (d desk) checkAttached(cells int) {
	d.t.Helper()
	results := testkit.Must(report.Read(filepath.Join(d.dir, "out", "report.json")))(d.t).Results
	if len(results) != cells {
		d.t.Errorf("the report has %d cells, want %d", len(results), cells)
	}
	for _, result := range results {
		if result.Verdict != judging.AsExpected {
			d.t.Errorf("%s on %s is %s, %s", result.Scenario, result.Target, result.Status, result.Verdict)
		}
	}
}

func withUser(scheme, user, password, host string) string {
	return (&url.URL{Scheme: scheme, User: url.UserPassword(user, password), Host: host}).String()
}
