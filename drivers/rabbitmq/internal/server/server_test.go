package server

import (
	"crypto/tls"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/brokerlab/brokerlab/drivers"
)

func TestSettings(t *testing.T) {
	conf := map[string]string{"gone": "1"}
	err := addSettings(conf, "", drivers.Native{"a.b": int64(5e9), "c": map[string]any{"d": 0.00001, "e": true}, "gone": nil})
	if diff := cmp.Diff(map[string]string{"a.b": "5000000000", "c.d": "0.00001", "c.e": "true"}, conf); err != nil || diff != "" {
		t.Error(err, diff)
	}
	for _, settings := range []drivers.Native{
		{"listeners.tcp.2": int64(1)},
		{"log": map[string]any{"console": false}},
		{"a = 1\nb": "c"},
		{"cluster_name": "a\nlisteners.tcp.2 = 1"},
		{"cluster_name": "$(HOME)"},
		{"cluster_name": "a # b"},
		{"cluster_name": []any{"a"}},
	} {
		if checkSettings(settings) == nil {
			t.Errorf("%v was accepted", settings)
		}
	}
}

func TestAttachedEndpoint(t *testing.T) {
	e, err := attachedEndpoint(&drivers.Attachment{URL: "amqps://lab:p%2Fw@host/staging"})
	if err != nil || e.TLS == nil {
		t.Fatal(e, err)
	}
	e.TLS = nil
	want := Endpoint{AMQP: "host:5671", Stream: "host:5551", Management: "https://host:15671", User: "lab", Password: "p/w", Vhost: "staging"}
	if e != want {
		t.Errorf("got %+v", e)
	}
	for _, a := range []drivers.Attachment{
		{URL: "amqp://lab:hunter2%zz@host"},
		{URL: "amqp://hunter2:1/2@host"},
		{URL: "lab:hunter2@host"},
		{URL: "amqp://lab:hunter2@host?heartbeat=1"},
		{URL: "amqp://lab:hunter2@host", TLSConfig: &tls.Config{}},
		{URL: "amqp://host", Options: map[string]string{managementOption: "http://lab:hunter2@host"}},
		{URL: "amqp://host", Options: map[string]string{streamOption: "70000"}},
	} {
		if _, err := attachedEndpoint(&a); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%+v gives the error %v", a, err)
		}
	}
}

func TestInspectLooksPastADebianWrapper(t *testing.T) {
	usr, err := filepath.EvalSymlinks(t.TempDir())
	home := filepath.Join(usr, "lib/rabbitmq/lib/rabbitmq_server-3.10.8")
	script, wrapper := filepath.Join(home, "sbin", command), filepath.Join(usr, "sbin", command)
	for _, file := range []string{script, wrapper, filepath.Join(home, "plugins/rabbit_common-3.10.8.ez")} {
		err = errors.Join(err, os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, nil, 0o755))
	}
	bin := filepath.Join(usr, "lib/rabbitmq/bin")
	if err := errors.Join(err, os.Mkdir(bin, 0o755), os.Symlink(script, filepath.Join(bin, command))); err != nil {
		t.Fatal(err)
	}
	if executable, version, err := inspect(t.Context(), wrapper); executable != script || version != "3.10.8" {
		t.Errorf("got %s, version %q, %v", executable, version, err)
	}
}

func TestInspectNamesASpaceAsTheCause(t *testing.T) {
	script := filepath.Join(t.TempDir(), "my "+command)
	err := os.WriteFile(script, nil, 0o755)
	if err == nil {
		_, _, err = inspect(t.Context(), script)
	}
	if err == nil || !strings.Contains(err.Error(), "a path with a space") {
		t.Errorf("got %v", err)
	}
}

func TestNodeOf(t *testing.T) {
	if NodeOf(nameOf(12)) != 12 || NodeOf("rabbit@node1") != 0 {
		t.Errorf("got %d and %d", NodeOf(nameOf(12)), NodeOf("rabbit@node1"))
	}
}
