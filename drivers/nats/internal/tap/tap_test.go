package tap

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"github.com/nats-io/nats.go"

	"github.com/brokerlab/brokerlab/drivers/worker"
)

// diary is a listener that writes down what it hears.
type diary []string

func (d *diary) Published(_ context.Context, m *nats.Msg) { d.Received(m) }
func (d *diary) Subscribed(subject string)                { *d = append(*d, "sub "+subject) }
func (d *diary) Objected(words string)                    { *d = append(*d, words) }

func (d *diary) Received(m *nats.Msg) {
	*d = append(*d, fmt.Sprintf("%s|%s|%v|%s|%t", m.Subject, m.Reply, m.Header, m.Data, Metadata(m.Reply) != nil))
}

const (
	clientSays = "CONNECT {}\r\nsub\ta.b  q 1\r\nPUB a 0\r\n\r\npub a r 9\r\nSUB x 1\r\n\r\nHPUB a 18 19\r\nNATS/1.0\r\nK: v\r\n\r\nx\r\n"
	serverSays = "PING\r\nMSG a 1 $JS.ACK.s.c.1.2.3.4.5 2\r\nhi\r\nHMSG a 1 16 16\r\nNATS/1.0 404\r\n\r\n\r\n-ERR 'Stale Connection'\r\n"
)

func TestWhatATapHears(t *testing.T) {
	var heard diary
	clientErr := Tap{&heard}.FromClient(t.Context(), strings.NewReader(clientSays), io.Discard)
	if err := (Tap{&heard}).FromBroker(t.Context(), strings.NewReader(serverSays), io.Discard); !errors.Is(err, io.EOF) || !errors.Is(clientErr, io.EOF) {
		t.Errorf("it ended with %v and %v", clientErr, err)
	}
	want := diary{
		"sub a.b", "a||map[]||false", "a|r|map[]|SUB x 1\r\n|false", "a||map[K:[v]]|x|false",
		"a|$JS.ACK.s.c.1.2.3.4.5|map[]|hi|true", "a||map[Status:[404]]||false", "Stale Connection",
	}
	if diff := cmp.Diff(want, heard); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAClientLearnsOfNoOtherNode(t *testing.T) {
	const alone = "INFO {\"port\":4222, \"headers\":true} \r\n"
	var passed bytes.Buffer
	from := strings.NewReader(alone + `INFO {"connect_urls":["127.0.0.1:1"],"max_payload":1048576,"ws_connect_urls":["127.0.0.1:2"]}` + "\r\n")
	if err := (Tap{new(diary)}).FromBroker(t.Context(), from, &passed); !errors.Is(err, io.EOF) || passed.String() != alone+"INFO {\"max_payload\":1048576}\r\n" {
		t.Errorf("it passed on %q, and ended with %v", &passed, err)
	}
}

func TestTLSIsNamed(t *testing.T) {
	if err := (Tap{new(diary)}).FromClient(t.Context(), strings.NewReader("\x16\x03\x01"), io.Discard); !errors.Is(err, worker.Unreadable("TLS")) {
		t.Errorf("it ended with %v", err)
	}
}

// Whatever the bytes, a tap passes whole lines on unchanged, and hears the same however they are split.
func FuzzTap(f *testing.F) {
	f.Add([]byte(clientSays), false)
	f.Add([]byte(serverSays), true)
	f.Fuzz(func(t *testing.T, sent []byte, fromServer bool) {
		sent = append(sent[:len(sent):len(sent)], '\n')
		var heard [2]diary
		for i, split := range []func(io.Reader) io.Reader{iotest.HalfReader, iotest.OneByteReader} {
			read := Tap{&heard[i]}.FromClient
			if fromServer {
				read = Tap{&heard[i]}.FromBroker
			}
			var passed bytes.Buffer
			err := read(t.Context(), split(bytes.NewReader(sent)), &passed)
			_, unreadable := errors.AsType[worker.Unreadable](err)
			same := bytes.HasPrefix(sent, passed.Bytes()) && (unreadable || passed.Len() == len(sent))
			if !same && !bytes.Contains(sent, []byte("connect_urls")) {
				t.Fatalf("of %q it passed on %q, and ended with %v", sent, &passed, err)
			}
		}
		if !slices.Equal(heard[0], heard[1]) {
			t.Fatalf("it heard %q, and byte by byte %q", heard[0], heard[1])
		}
	})
}
