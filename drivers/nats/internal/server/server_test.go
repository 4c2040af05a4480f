package server

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/conf"
	natsserver "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/tests/testcert"
)

func got[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestSettingsStayText(t *testing.T) {
	const text = "\"}\nhttp_port: 1 # $HOME \\ <é>"
	node := drivers.Node{
		Number: 1, Port: func(int, string) int { return 1 }, Cells: []drivers.Cell{{Name: "c"}},
		Settings: drivers.Native{"server_metadata": map[string]any{"note": text}, "cluster": map[string]any{"pool_size": int64(1)}},
	}
	setup := got(configure(node, func(drivers.Cell) Account { return Account{Mappings: map[string]string{"a.>": "b.>"}} }))
	parsed := drivers.Native(got(conf.Parse(setup.Files[configFile])))
	if note := parsed.Section("server_metadata")["note"]; note != text || parsed["http_port"] != nil {
		t.Errorf("the server reads %q", note)
	}
	if parsed["cluster"] != nil {
		t.Error("a single node was given a cluster block")
	}
	if mapped := parsed.Section("accounts").Section("c").Section("mappings")["a.>"]; mapped != "b.>" {
		t.Errorf("the mapping is %v", mapped)
	}
}

func TestSizesInSettings(t *testing.T) {
	settings := got(withSizes(block{
		"max_payload": "1MB", "max_pending": "2m", "ping_interval": "2m",
		"jetstream": block{"max_file_store": "1G", "max_memory_store": "1GiB"}, "server_metadata": block{"disk": "1TB"},
	}, nil))
	want := block{
		"max_payload": int64(1 << 20), "max_pending": int64(2_000_000), "ping_interval": "2m",
		"jetstream": block{"max_file_store": "1G", "max_memory_store": int64(1 << 30)}, "server_metadata": block{"disk": "1TB"},
	}
	if !reflect.DeepEqual(settings, want) {
		t.Errorf("got %v, want %v", settings, want)
	}
	if err := checkSettings(drivers.Native{"max_payload": "plenty"}); err == nil || !strings.Contains(err.Error(), "max_payload cannot be plenty") {
		t.Errorf("a word for a size gave %v", err)
	}
}

func TestSettingsInForce(t *testing.T) {
	settings := drivers.Native{"cluster": block{}, "gateway": block{}, "leafnodes": block{}, "jetstream": block{}, "max_payload": int64(1)}
	for want, topology := range map[string]drivers.Topology{
		"jetstream max_payload":                 {Clusters: []int{1}},
		"cluster jetstream max_payload":         {Clusters: []int{3}},
		"cluster gateway jetstream max_payload": {Clusters: []int{1, 1}},
		"jetstream leafnodes max_payload":       {Clusters: []int{1}, Leaves: []int{1}},
	} {
		if kept := strings.Join(slices.Sorted(maps.Keys(inForce(settings, topology))), " "); kept != want {
			t.Errorf("%+v keeps %s, want %s", topology, kept, want)
		}
	}
}

func TestSettingsThatAreTheLabs(t *testing.T) {
	for _, settings := range []drivers.Native{
		{"Listen": "0.0.0.0:1"},
		{"log_file": "elsewhere"},
		{"jetstream": true},
		{"JetStream": map[string]any{}},
		{"jetstream": map[string]any{"store_dir": "elsewhere"}},
		{"cluster": map[string]any{"routes": []any{}}},
		{`a": 1, "port`: int64(1)},
		{"list": []any{map[string]any{`a": 1}], "port`: int64(1)}}},
	} {
		if checkSettings(settings) == nil {
			t.Errorf("%v was accepted", settings)
		}
	}
}

func TestAttachedURLsLoseTheirCredentials(t *testing.T) {
	for text, want := range map[string]string{
		"nats://u:hunter2@a:1, tls://hunter2@b:2": "nats://a:1,tls://b:2",
		"nats://u:hunter2%zz@a:1":                 "",
		"nats://hunter2:1/2@a:1":                  "",
		"u:hunter2@a:1":                           "",
	} {
		url, _, err := Endpoint(drivers.Server{Attached: &drivers.Attachment{URL: text}}, "", 0)
		if url != want || (err != nil) != (want == "") || err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gives %q, %v", text, url, err)
		}
	}
}

func TestAttachWithTLSAndACredentialsFile(t *testing.T) {
	trusted := testcert.New(t).Config
	operator, account, user := got(nkeys.CreateOperator()), got(nkeys.CreateAccount()), got(nkeys.CreateUser())
	accounts := &natsserver.MemAccResolver{}
	creds := got(jwt.FormatUserConfig(got(jwt.NewUserClaims(got(user.PublicKey())).Encode(account)), got(user.Seed())))
	file := filepath.Join(t.TempDir(), "lab.creds")
	if err := errors.Join(
		accounts.Store(got(account.PublicKey()), got(jwt.NewAccountClaims(got(account.PublicKey())).Encode(operator))),
		os.WriteFile(file, creds, 0o600),
	); err != nil {
		t.Fatal(err)
	}
	theirs := got(natsserver.NewServer(&natsserver.Options{
		Host: "127.0.0.1", Port: natsserver.RANDOM_PORT, NoSigs: true, AuthTimeout: 60, TLSTimeout: 60,
		TrustedKeys: []string{got(operator.PublicKey())}, AccountResolver: accounts,
		TLSConfig: trusted.Clone(),
	}))
	theirs.Start()
	defer theirs.Shutdown()
	if !theirs.ReadyForConnections(time.Minute) {
		t.Fatal("the server did not start")
	}

	for want, a := range map[string]drivers.Attachment{
		"":                        {Options: map[string]string{credsOption: file}, TLSConfig: trusted},
		"Authorization Violation": {TLSConfig: trusted},
		"certificate":             {Options: map[string]string{credsOption: file}},
	} {
		a.URL = theirs.ClientURL()
		version, err := ready(t.Context(), drivers.Server{Attached: &a}, 0)
		if want == "" && version != natsserver.VERSION || want != "" && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("got %q and %v, want the error %q", version, err, want)
		}
	}
}
