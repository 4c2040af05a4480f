package docker

import "testing"

func TestPortsArePublishedOnLoopbackUnlessTheUserNamesAHost(t *testing.T) {
	for _, test := range []struct{ daemon, override, dial, bind string }{
		{"unix:///var/run/docker.sock", "", loopback, loopback},
		{"npipe:////./pipe/docker_engine", "", loopback, loopback},
		{"tcp://localhost:2375", "", loopback, loopback},
		{"tcp://engine.example:2376", "", "engine.example", ""},
		{"unix:///var/run/docker.sock", "host.example", "host.example", ""},
	} {
		e := Engine{Host: publishedHost(test.daemon, test.override)}
		if bind, _ := e.PublishOn().MarshalText(); e.Host != test.dial || string(bind) != test.bind {
			t.Errorf("%+v: dials %s and binds %q", test, e.Host, bind)
		}
	}
}
