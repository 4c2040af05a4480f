package wire

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/brokerlab/brokerlab/drivers"
)

// APIPrefix begins the subjects of the JetStream API.
const APIPrefix = "$JS.API."

// Error codes of the JetStream API that the driver acts on.
const (
	ConsumerNotFound = "10014"
	MessageNotFound  = "10037"
	StreamNotFound   = "10059"
)

// notNow lists the answers that say "not now": no leader yet, a node is offline.
var notNow = []string{"10004", "10008", "10009", "10118", "10119"}

// FaultPatience bounds the wait for an answer where nodes fail, since a group without a leader gives none.
const FaultPatience = 3 * time.Second

// Refused says whether err is a refusal with one of the codes.
func Refused(err error, codes ...string) bool {
	refusal := RefusalIn(err)
	return refusal != nil && slices.Contains(codes, refusal.Code)
}

// JSON encodes a value that is made of JSON values, leaving ">" readable.
func JSON(value any) []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return nil // only NaN and infinity fail, and CheckNative has refused those
	}
	return bytes.TrimSpace(text.Bytes())
}

// APIError returns the error in an answer of the JetStream API, or nil.
func APIError(body []byte) *drivers.Refusal {
	var answer struct {
		Error *struct {
			Code        int
			ErrCode     int `json:"err_code"`
			Description string
		}
	}
	if bytes.Contains(body, []byte(`"error"`)) {
		_ = json.Unmarshal(body, &answer) // an api step's answer need not be JSON
	}
	if answer.Error == nil {
		return nil
	}
	code := answer.Error.ErrCode
	if code == 0 {
		code = answer.Error.Code
	}
	return &drivers.Refusal{Code: strconv.Itoa(code), Words: answer.Error.Description}
}

// Call serves an api step.
func (a *Account) Call(ctx context.Context, call drivers.Call) ([]byte, error) {
	a.Evidence.Call(call.Subject, string(call.Body))
	answer, err := a.request(ctx, "", call.Subject, call.Body)
	if !a.Plan.Faults && Refused(err, notNow...) { // under faults it is what the scenario asks about
		err = fmt.Errorf("not now: %s", err.Error())
	}
	return answer, err
}

func (a *Account) request(ctx context.Context, user, subject string, body []byte) ([]byte, error) {
	conn, err := a.SharedAs(ctx, user, 0)
	if err != nil {
		return nil, err
	}
	var answer []byte
	reply, err := conn.Ask(ctx, &nats.Msg{Subject: subject, Data: body})
	if err != nil {
		err = conn.Explain(err)
	} else if refusal := Status(reply); refusal != nil {
		err = refusal
	} else {
		answer = reply.Data
		if refusal := APIError(answer); refusal != nil {
			err = refusal
		}
	}
	if err == nil && (strings.HasPrefix(subject, APIPrefix+"STREAM.CREATE.") || strings.HasPrefix(subject, APIPrefix+"STREAM.UPDATE.")) {
		a.Labels.learn(answer)
	}
	if RefusalIn(err) == nil { // a request without an answer may have made its stream too
		a.remember(subject)
	}
	return answer, err
}

// API calls the JetStream API. The subject follows [APIPrefix]; question and answer may be nil.
func (a *Account) API(ctx context.Context, subject string, question, answer any) error {
	return a.APIAs(ctx, "", subject, question, answer)
}

// APIAs is [Account.API] for a scenario's user.
func (a *Account) APIAs(ctx context.Context, user, subject string, question, answer any) error {
	var body []byte
	if question != nil {
		body = JSON(question)
	}
	ctx, cancel := a.Patience(ctx)
	defer cancel()
	body, err := a.request(ctx, user, APIPrefix+subject, body)
	switch {
	case Refused(err, notNow...), a.Plan.Faults && Refused(err, NoResponders().Code), a.missesLiveNode(err):
		return fmt.Errorf("%s%s: not now: %s", APIPrefix, subject, err.Error())
	case err != nil:
		return fmt.Errorf("%s%s: %w", APIPrefix, subject, err)
	case answer == nil:
		return nil
	}
	return json.Unmarshal(body, answer)
}

// missesLiveNode reports whether a stream could not be placed for want of a node, although all are up. For a moment
// after a node has come back, the leader of the metadata still takes it for offline.
func (a *Account) missesLiveNode(err error) bool {
	const noPeers = "10005"
	return a.Plan.Faults && Refused(err, noPeers) && strings.Contains(RefusalIn(err).Words, "peer offline") &&
		len(a.server.Nodes.Up()) == a.Plan.Topology.Size()
}

// Patience bounds a context by [FaultPatience] in a cell with faults.
func (a *Account) Patience(ctx context.Context) (context.Context, context.CancelFunc) {
	if a.Plan.Faults {
		return context.WithTimeout(ctx, FaultPatience)
	}
	return ctx, func() {}
}

// Streams lists the account's streams.
func (a *Account) Streams(ctx context.Context) ([]string, error) {
	var answer struct{ Streams []string }
	err := a.API(ctx, "STREAM.NAMES", nil, &answer)
	return answer.Streams, err
}

// checkVacant refuses an account that is in use, as its streams would capture the cell's messages.
func (a *Account) checkVacant(ctx context.Context) error {
	const offForAccount, offForServer = "10039", "10076"
	streams, err := a.Streams(ctx)
	switch {
	case Refused(err, NoResponders().Code, offForAccount, offForServer):
		return nil
	case err != nil:
		return fmt.Errorf("cannot tell whether the NATS account is vacant: %s", err.Error())
	case len(streams) > 0:
		return fmt.Errorf("the NATS account holds streams, such as %q; attach to an account that is set aside for the lab", streams[0])
	}
	return nil
}

func (a *Account) remember(subject string) {
	for _, verb := range []string{"STREAM.CREATE.", "STREAM.RESTORE."} {
		if name, ok := strings.CutPrefix(subject, APIPrefix+verb); ok {
			a.mu.Lock()
			a.streams[name] = struct{}{}
			a.mu.Unlock()
		}
	}
}

func (a *Account) deleteStreams(ctx context.Context) error {
	a.mu.Lock()
	names := slices.Sorted(maps.Keys(a.streams))
	clear(a.streams)
	a.mu.Unlock()
	var failures []error
	for _, name := range names {
		if err := a.API(ctx, "STREAM.DELETE."+name, nil, nil); !Refused(err, StreamNotFound) {
			failures = append(failures, err)
		}
	}
	return errors.Join(failures...)
}
