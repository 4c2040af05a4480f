package definitions

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/brokerlab/brokerlab/drivers/internal/jsonfile"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wildcard"
)

// nameKeys are the settings in which a placeholder stands for a name or a subject, and so can stay as it is.
var nameKeys = []string{"name", "durable_name", "filter_subject", "deliver_subject", "deliver_group"}

// tidy takes out what the lab never loads, and gives each consumer a stream.
func (a *Account) tidy() error {
	for _, e := range slices.Concat(a.Streams, a.Consumers) {
		delete(e.Config, "metadata") // free text, which changes no behaviour
		delete(e.Config, "description")
		if until, err := time.Parse(time.RFC3339, e.text("pause_until")); err == nil && until.IsZero() {
			delete(e.Config, "pause_until") // the nats command writes that for every consumer
		}
		for key, value := range e.Config {
			switch fallback, open := jsonfile.Open(value); {
			case !open || slices.Contains(nameKeys, key):
			case fallback != nil:
				e.Config[key] = fallback
				a.say("Where %s is %s, the lab took the default.", key, value)
			default:
				delete(e.Config, key)
				a.say("Where %s is %s, the lab left it unset.", key, value)
			}
		}
	}
	for i := range a.Consumers {
		if err := a.place(&a.Consumers[i]); err != nil {
			return err
		}
	}
	names := map[string]bool{}
	for _, stream := range a.Streams {
		names[stream.Name()] = true
	}
	for _, consumer := range a.Consumers {
		if !names[consumer.Stream] {
			names[consumer.Stream] = true
			a.Streams = append(a.Streams, Entry{Config: jsonfile.Table{"name": consumer.Stream}})
			a.standIn(a.Streams[len(a.Streams)-1])
			a.say("No file has the stream of %s, so the lab made %s with the server's defaults.", consumer.Name(), consumer.Stream)
		}
	}
	for _, stream := range a.Streams {
		a.cutOutside(stream, names)
	}
	slices.Sort(a.LeftOut)
	slices.Sort(a.Changed)
	a.LeftOut, a.Changed = slices.Compact(a.LeftOut), slices.Compact(a.Changed)
	return nil
}

func (a *Account) say(format string, args ...any) {
	a.Changed = append(a.Changed, fmt.Sprintf(format, args...))
}

// place finds the stream of a consumer whose file does not name it. Each test narrows the choice, if any stream passes it.
func (a *Account) place(c *Entry) error {
	if c.Stream != "" {
		return nil
	}
	if len(a.Streams) == 0 {
		c.Stream = "STREAM"
		return nil
	}
	choice := slices.Clone(a.Streams)
	for _, score := range []func(Entry) int{
		func(s Entry) int { return oneIf(wildcard.Overlap(s.texts("subjects"), c.filters())) },
		func(s Entry) int { return shared(filepath.Dir(s.path)+"/", filepath.Dir(c.path)+"/", "/") },
		func(s Entry) int {
			return oneIf(strings.Contains(strings.ToLower(c.Name()+" "+filepath.Base(c.path)), strings.ToLower(s.Name())))
		},
		func(s Entry) int { return shared(filepath.Base(s.path), filepath.Base(c.path), "-_.") },
	} {
		best := score(slices.MaxFunc(choice, func(x, y Entry) int { return cmp.Compare(score(x), score(y)) }))
		choice = slices.DeleteFunc(choice, func(s Entry) bool { return score(s) < best })
	}
	if other := slices.IndexFunc(choice, func(s Entry) bool { return s.Name() != choice[0].Name() }); other > 0 {
		return fmt.Errorf(`%s: the consumer %q could be on the stream %q or %q; write the file as {"stream_name": "NAME", "config": {...}}`,
			c.path, c.Name(), choice[0].Name(), choice[other].Name())
	}
	c.Stream = choice[0].Name()
	if len(a.Streams) > 1 {
		a.say("The lab took %s for a consumer of %s.", c.Name(), c.Stream)
	}
	return nil
}

func oneIf(is bool) int {
	if is {
		return 1
	}
	return 0
}

// shared counts the whole parts with which two names begin alike.
func shared(a, b, separators string) (parts int) {
	a, b = filepath.ToSlash(a), filepath.ToSlash(b)
	for i := 0; i < min(len(a), len(b)) && a[i] == b[i]; i++ {
		parts += oneIf(strings.IndexByte(separators, a[i]) >= 0)
	}
	return parts
}

// cutOutside takes away the mirror and the sources of a stream that are in another account, domain or file.
func (a *Account) cutOutside(stream Entry, inside map[string]bool) {
	outside := func(value any) bool {
		fields, isSource := value.(map[string]any)
		from := Entry{Config: fields}
		if !isSource || fields["external"] == nil && fields["domain"] == nil && inside[from.Name()] {
			return false
		}
		a.LeftOut = append(a.LeftOut, fmt.Sprintf("the outside source %s of the stream %s", from.Name(), stream.Name()))
		return true
	}
	sources, _ := stream.Config["sources"].([]any)
	left, cut := slices.DeleteFunc(slices.Clone(sources), outside), outside(stream.Config["mirror"])
	if cut {
		delete(stream.Config, "mirror")
		delete(stream.Config, "mirror_direct")
	}
	if len(left) < len(sources) {
		stream.Config["sources"], cut = left, true
	}
	if cut && len(left) == 0 && stream.texts("subjects") == nil {
		a.standIn(stream)
		a.say("The stream %s has only outside sources, so the lab gave it subjects to publish to.", stream.Name())
	}
}

// standIn gives a stream the subjects that its consumers want, unless another stream has them.
func (a *Account) standIn(stream Entry) {
	var taken []string
	for _, other := range a.Streams {
		taken = append(taken, other.texts("subjects")...)
	}
	subjects := []any{}
	for _, consumer := range a.Consumers {
		for _, filter := range consumer.filters() {
			if consumer.Stream == stream.Name() && !strings.HasPrefix(filter, ">") && !strings.HasPrefix(filter, "*") && !wildcard.Overlap([]string{filter}, taken) {
				subjects, taken = append(subjects, filter), append(taken, filter)
			}
		}
	}
	if len(subjects) == 0 {
		subjects = []any{"brokerlab." + stream.Name()}
	}
	stream.Config["subjects"] = subjects
}
