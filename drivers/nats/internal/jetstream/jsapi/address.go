package jsapi

import (
	"cmp"
	"regexp"
	"slices"

	natsd "github.com/nats-io/nats-server/v2/server"

	"github.com/brokerlab/brokerlab/drivers/nats/internal/wildcard"
)

// Address is the subject of a message at some point of its way through streams.
type Address struct {
	Subject   string
	IsPattern bool   // the real subject is unknown, and may be any that Subject matches
	Doubt     string // why the message may not have come this far, or not under this subject
}

// Matches reports whether one of the filters takes the message, or may take it.
func (a Address) Matches(filters []string) bool {
	if a.IsPattern {
		return wildcard.Overlap([]string{a.Subject}, filters)
	}
	return slices.ContainsFunc(filters, func(filter string) bool { return wildcard.Takes(filter, a.Subject) })
}

// Through applies the first transform that matches.
func (a Address) Through(transforms []Transform) Address {
	for _, t := range transforms {
		if !a.Matches([]string{t.Src}) {
			continue
		}
		if t.apply != nil && !a.IsPattern {
			if subject, err := t.apply(a.Subject); err == nil {
				a.Subject = subject
				return a
			}
		}
		return Address{">", true, cmp.Or(a.Doubt, "the lab cannot foretell the subject that a transform gives it")}
	}
	return a
}

// Transform is a subject transform, worked out by the server's own code.
type Transform struct {
	Src   string
	apply func(subject string) (string, error) // nil if the lab cannot foretell the result
}

var randomWord = regexp.MustCompile(`(?i){{\s*random`)

// Compile prepares the transforms of a stream or a source.
func Compile(mappings ...Mapping) (transforms []Transform) {
	for _, m := range mappings {
		t := Transform{Src: cmp.Or(m.Src, ">")}
		if m.Dest == "" {
			t.apply = func(subject string) (string, error) { return subject, nil }
		} else if known, err := natsd.NewSubjectTransform(m.Src, m.Dest); err == nil && !randomWord.MatchString(m.Dest) {
			t.apply = known.Match
		}
		transforms = append(transforms, t)
	}
	return transforms
}

// CompileOptional is [Compile] for a mapping that may be nil.
func CompileOptional(m *Mapping) []Transform {
	if m == nil {
		return nil
	}
	return Compile(*m)
}
