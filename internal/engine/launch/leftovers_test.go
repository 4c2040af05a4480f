package launch

import "testing"

func TestANoticeNamesAHostAndNoCredential(t *testing.T) {
	for url, want := range map[string]string{
		"amqp://lab:12,secret@host:5672/vhost":     "host:5672",
		"nats://secret@one:1, nats://secret@two:2": "two:2",
		"nats://one:1,nats://two:2":                "one:1",
		"other://host?password=secret":             "host",
		"other://host?password=very@secret":        "the address that it was given",
	} {
		if got := hostOf(url); got != want {
			t.Errorf("%s gave %q, want %q", url, got, want)
		}
	}
}
