package histories

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/evidence/account"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/evidence/facts/factstest"
)

func sample(t *testing.T) (Saved, string) {
	t.Helper()
	s := factstest.New().Queue("q \"é\"\n", drivers.Limits{TTL: new(time.Second)}).Join("q", "a").Publish(2, "q \"é\"\n")
	s.Add("call", facts.Event{Kind: facts.StepEnded, Detail: s.Log.Detail(facts.Detail{Reply: map[string]any{"ns": 1<<60 + 1}})})
	s.Add("a", facts.Event{Kind: facts.Delivered, N: 1, Body: facts.Damaged, Shard: drivers.None, Detail: s.Log.Detail(facts.Detail{})})
	saved := Saved{Cell: Cell{"id", "log", "1"}, Steps: "hash", Observation: facts.Observation{Status: facts.Observed, History: s.Wait(time.Minute).Log.History()}}
	var text bytes.Buffer
	if err := encode(&text, saved); err != nil {
		t.Fatal(err)
	}
	return saved, text.String()
}

func TestAHistorySurvivesItsFile(t *testing.T) {
	saved, text := sample(t)
	for _, file := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")} {
		read, err := decode(strings.NewReader(file))
		if err != nil {
			t.Fatal(err)
		}
		var again bytes.Buffer
		if err := encode(&again, read); err != nil || again.String() != text {
			t.Errorf("got %s, want %s: %v", &again, text, err)
		}
		// The TTL ran out after the last event.
		if fates, err := account.Of(read.History); err != nil || len(fates[account.Discarded]) != 2 || read.History.End() != saved.History.End() {
			t.Errorf("the fates are %v: %v", fates, err)
		}
	}
}

func TestABrokenFileIsNamedAsSuch(t *testing.T) {
	_, text := sample(t)
	for file, want := range map[string]string{
		"":                        "not a saved history",
		"{}":                      "lacks the format",
		`{"format": 2}`:           "use a newer brokerlab",
		text[:len(text)-20]:       "event 7: unexpected EOF",
		text + `{"kind": "flew"}`: `unknown kind "flew"`,
		text + `{"kind": "routed", "count": 2000000000}`: "no scenario has 2000000000 messages",
		text + `{"kind": "left"}`:                        "has 8 events, and was saved with 7",
	} {
		if _, err := decode(strings.NewReader(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
