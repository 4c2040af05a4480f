package nats_test

import (
	"crypto/tls"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	natsd "github.com/nats-io/nats-server/v2/server"
	client "github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nkeys"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/engine/launch"
	"github.com/brokerlab/brokerlab/internal/engine/run"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/tests/testcert"
	"github.com/brokerlab/brokerlab/internal/tests/testkit"
)

// staging is a team's own server: TLS only, with accounts and users signed by an operator.
type staging struct {
	url      string
	trust    *tls.Config
	operator nkeys.KeyPair
	resolver natsd.MemAccResolver
}

func startStaging(t *testing.T) *staging {
	s := &staging{trust: testcert.New(t).Config, operator: testkit.Must(nkeys.CreateOperator())(t)}
	claims := jwt.NewOperatorClaims(testkit.Must(s.operator.PublicKey())(t))
	claims = testkit.Must(jwt.DecodeOperatorClaims(testkit.Must(claims.Encode(s.operator))(t)))(t)
	server := testkit.Must(natsd.NewServer(&natsd.Options{
		Host: "127.0.0.1", Port: natsd.RANDOM_PORT, NoSigs: true, JetStream: true, StoreDir: t.TempDir(),
		TLSConfig: s.trust.Clone(), TLSTimeout: 60, AuthTimeout: 60,
		TrustedOperators: []*jwt.OperatorClaims{claims}, AccountResolver: &s.resolver,
		SystemAccount: testkit.Must(s.addAccount(t, 0).PublicKey())(t),
	}))(t)
	server.Start()
	t.Cleanup(func() {
		server.Shutdown()
		server.WaitForShutdown()
	})
	if !server.ReadyForConnections(time.Minute) {
		t.Fatal("the server did not start")
	}
	s.url = server.ClientURL()
	return s
}

func (s *staging) addAccount(t *testing.T, storage int64) nkeys.KeyPair {
	key := testkit.Must(nkeys.CreateAccount())(t)
	claims := jwt.NewAccountClaims(testkit.Must(key.PublicKey())(t))
	claims.Limits.DiskStorage, claims.Limits.MemoryStorage = storage, storage
	testkit.Check(t, s.resolver.Store(claims.Subject, testkit.Must(claims.Encode(s.operator))(t)))
	return key
}

// tenant is an account on a staging server, with its owner's connection.
type tenant struct {
	conn     *client.Conn
	js       jetstream.JetStream
	launcher launch.Launcher
	secrets  []string
}

func (s *staging) addTenant(t *testing.T, storage int64) tenant {
	user := testkit.Must(nkeys.CreateUser())(t)
	token := testkit.Must(jwt.NewUserClaims(testkit.Must(user.PublicKey())(t)).Encode(s.addAccount(t, storage)))(t)
	seed := testkit.Must(user.Seed())(t)
	creds := filepath.Join(t.TempDir(), "lab user.creds")
	testkit.Check(t, os.WriteFile(creds, testkit.Must(jwt.FormatUserConfig(token, seed))(t), 0o600))
	conn := testkit.Must(client.Connect(s.url, client.UserCredentials(creds), client.Secure(s.trust), client.Timeout(time.Minute)))(t)
	t.Cleanup(conn.Close)
	return tenant{
		conn: conn, js: testkit.Must(jetstream.New(conn, jetstream.WithDefaultTimeout(time.Minute)))(t), secrets: []string{token, string(seed)},
		launcher: testkit.Must(launch.New(launch.Options{Launcher: launch.Attach, Attachments: map[string]drivers.Attachment{
			"nats": {URL: s.url, Options: map[string]string{"creds": creds}, TLSConfig: s.trust},
		}}))(t),
	}
}

// run runs one scenario in the account, and checks that no credential is in what came of it.
func (a tenant) run(t *testing.T, text string) []run.Record {
	outcomes := runAll(t, a.launcher, "", parse(t, "attached", text))
	for _, outcome := range outcomes {
		shown := fmt.Sprint(outcome.Info, outcome.Seen.Reason, outcome.Seen.Calls, outcome.Seen.Notes)
		if slices.ContainsFunc(a.secrets, func(secret string) bool { return strings.Contains(shown, secret) }) {
			t.Errorf("a credential shows in %s", shown)
		}
	}
	return outcomes
}

// checkStreams compares the account's streams, and their counts of messages.
func (a tenant) checkStreams(t *testing.T, want ...string) {
	t.Helper()
	var got []string
	streams := a.js.ListStreams(t.Context())
	for info := range streams.Info() {
		got = append(got, fmt.Sprint(info.Config.Name, " ", info.State.Msgs))
	}
	testkit.Check(t, streams.Err())
	if !slices.Equal(got, want) {
		t.Errorf("the account has the streams %q, want %q", got, want)
	}
}

const crashScenario = `
steps:
  - queue: {name: orders, topics: [orders.created]}
  - consumer: {name: doomed, queue: orders}
  - publish: {topic: orders.created, count: 2}
  - settle
  - crash: doomed
  - consumer: {name: survivor, queue: orders}
  - publish: {topic: orders.created}
observe: {got: received("survivor"), there: exists("orders")}
expect: [{facts: {got: [3], there: true}}]
`

func TestAttach(t *testing.T) {
	server := startStaging(t)
	shop := server.addTenant(t, jwt.NoLimit)
	testkit.Must(shop.js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "orders", Subjects: []string{"orders.>"}}))(t)
	testkit.Must(shop.js.Publish(t.Context(), "orders.created", []byte("real")))(t)
	defer shop.checkStreams(t, "orders 1")

	t.Run("leaves a vacant account as it was", func(t *testing.T) {
		lab := server.addTenant(t, jwt.NoLimit)
		for _, outcome := range lab.run(t, crashScenario) {
			checkExpected(t, outcome)
		}
		lab.checkStreams(t)
	})
	t.Run("refuses an account that holds streams", func(t *testing.T) {
		for _, outcome := range shop.run(t, crashScenario) {
			if seen := outcome.Seen; seen.Status != facts.Error || !strings.Contains(seen.Reason, `holds streams, such as "orders"`) {
				t.Errorf("%s is %s: %s", outcome.Cell.Target, seen.Status, seen.Reason)
			}
		}
	})
	t.Run("removes its own streams and no others", func(t *testing.T) {
		lab := server.addTenant(t, jwt.NoLimit)
		testkit.Must(lab.conn.Subscribe("meanwhile", func(m *client.Msg) {
			_, err := lab.js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "theirs"})
			if err != nil || m.Respond(nil) != nil {
				t.Error("the owner could not make a stream:", err)
			}
		}))(t)
		testkit.Check(t, lab.conn.Flush())
		checkExpected(t, lab.run(t, `
targets: [nats-jetstream]
steps:
  - api: {subject: $JS.API.STREAM.CREATE.ours, body: {name: ours}}
  - api: {subject: meanwhile}
  - queue: {name: theirs, topics: [a.b]}
observe: {there: exists("theirs")}
expect: [{status: refused, code: "10058"}]
`)[0])
		lab.checkStreams(t, "theirs 0")
	})
	t.Run("runs Core NATS in an account without JetStream", func(t *testing.T) {
		checkExpected(t, server.addTenant(t, 0).run(t, "targets: [nats-core]"+crashScenario)[0])
	})
	t.Run("skips shards that need a mapping", func(t *testing.T) {
		outcome := server.addTenant(t, 0).run(t, `
targets: [nats-core]
steps: [{queue: {name: orders, topics: ["orders.*"], shards: 2}}]
observe: {there: exists("orders")}
`)[0]
		if outcome.Seen.Status != facts.Skipped {
			t.Errorf("the cell is %s: %s", outcome.Seen.Status, outcome.Seen.Reason)
		}
	})
}
