package inspect

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/drivers/topology"
	"github.com/brokerlab/brokerlab/internal/language/teamfiles"
)

const (
	// MendedFolder is where an output folder has the files with their fixes.
	MendedFolder = "mended"
	// fixInfix joins the name of a layout and that of an edit of it.
	fixInfix = "-fix-"
	// mostAlternatives is how many edits are tried for one flaw.
	mostAlternatives = 2
	// Each problem gets a trial of its own while that comes to no more queues than this. Beyond it, edits are tried together.
	mostQueuesSingly = 60
)

// Mender writes the scenarios that try fixes, round after round.
type Mender struct {
	Sources []teamfiles.Source
	Options Options

	written map[string]bool // the trials of earlier rounds
}

// TrialPattern matches the files that [Mender.Next] writes.
var TrialPattern = Tag + "-*" + fixInfix + strings.Repeat("[0-9a-f]", 10) + "*"

// Names lists the files that [Mender.Mended] may return.
func (m *Mender) Names() (names []string) {
	for _, source := range m.Sources {
		names = append(names, mendedName(source))
	}
	return names
}

func mendedName(source teamfiles.Source) string {
	return MendedFolder + "/" + strings.TrimPrefix(stemOf(source), Tag+"-") + ".json"
}

// patient is one vhost of one variant, with the files that it came from.
type patient struct {
	*vhost
	variant *Variant
	source  teamfiles.Source
}

func (m *Mender) patients(in *Inspection) (all []patient) {
	for _, v := range in.Variants {
		for _, source := range m.Sources {
			for _, h := range v.vhosts {
				if h.stem == idOf(source, v.as()) && source.Broker.Definitions.Mend != nil && !h.cutShort {
					all = append(all, patient{h, v, source})
				}
			}
		}
	}
	return all
}

// pick is a finding, and which edit to make for it.
type pick struct {
	*Finding
	alternative int
}

// trial is a layout with some edits.
type trial struct {
	topology.Mended
	stem    string
	claims  []teamfiles.Claim
	remakes bool
}

// edit makes a trial, which has no claims if the broker has no edit for any of the picks.
func (p patient) edit(picks []pick) (t trial, err error) {
	var repairs []topology.Repair
	for _, pick := range picks {
		for _, flaw := range pick.flaws() {
			repairs = append(repairs, topology.Repair{Flaw: flaw, Subject: pick.Subject, Refusal: pick.refusal, Meant: pick.meant, Alternative: pick.alternative})
		}
	}
	definitions := p.source.Broker.Definitions
	if t.Mended, err = definitions.Mend(topology.Load{Layout: p.source.Layout, QueueType: definitions.Conversions[p.variant.as()]}, &p.Probed, repairs); err != nil {
		return t, err
	}
	edits := t.Edits
	for _, pick := range picks {
		var parts []string
		remakes, count := "", len(pick.flaws())
		for _, edit := range edits[:count] {
			if edit.Text != "" && !slices.Contains(parts, edit.Text) {
				parts, remakes = append(parts, edit.Text), cmp.Or(remakes, edit.Remakes)
			}
		}
		edits = edits[count:]
		if parts == nil {
			continue
		}
		text := strings.Join(parts, "; ") + "."
		if remakes != "" {
			text += " The " + remakes + " must be made again for that: delete it first, when no message is at stake."
		}
		t.claims = append(t.claims, teamfiles.Claim{
			Kind: string(pick.Kind), Subject: pick.Subject, Alternative: pick.alternative, Text: strings.ToUpper(text[:1]) + text[1:],
		})
		t.remakes = t.remakes || remakes != "" || pick.Kind == Refused
	}
	t.stem = fmt.Sprintf("%s%s%.5x", p.stem, fixInfix, sha256.Sum256(fmt.Append(t.Text[:len(t.Text):len(t.Text)], t.claims)))
	return t, nil
}

func (p patient) problems(chosen func(*Finding) bool) (picks []pick) {
	for i, f := range p.found {
		if f.Level == Problem && chosen(&f) {
			picks = append(picks, pick{&p.found[i], f.alternative})
		}
	}
	return picks
}

func isFixed(f *Finding) bool { return f.FixTried }

// bundles says which edits to try together, given the trials so far. First come all at once, in the hope that
// this is the mended file; then those of each flaw that is left; and last the ones that have passed, together.
func (p patient) bundles() (stages [][][]pick) {
	all, left := p.problems(func(*Finding) bool { return true }), p.problems(func(f *Finding) bool { return !f.FixTried })
	var first []pick
	for _, one := range all {
		first = append(first, pick{one.Finding, 0})
	}
	singly := len(all)*len(p.Queues) <= mostQueuesSingly
	if singly {
		left = all
	}
	groups := map[string][]pick{}
	for i, one := range left {
		for alternative := range mostAlternatives {
			name := fmt.Sprint(one.flaws(), alternative)
			if singly || len(left)*len(p.Queues) <= mostQueuesSingly {
				name = fmt.Sprint(i, alternative)
			}
			groups[name] = append(groups[name], pick{one.Finding, alternative})
		}
	}
	var parts [][]pick
	for _, name := range sortedKeys(groups) {
		parts = append(parts, groups[name])
	}
	if singly {
		return [][][]pick{append(parts, first), {p.problems(isFixed)}}
	}
	return [][][]pick{{first}, parts, {p.problems(isFixed)}}
}

// mostRounds ends the search, in which each round may leave fewer problems to be split up anew.
const mostRounds = 5

// Next returns the files of the trials that are still to be made, by name, or none when the search is over.
func (m *Mender) Next(in *Inspection, round int) (map[string][]byte, error) {
	files, now := map[string][]byte{}, map[string]bool{}
	for _, p := range m.patients(in) {
		stages := p.bundles()
		if round >= mostRounds {
			break
		} else if round == mostRounds-1 {
			stages = stages[len(stages)-1:]
		}
		for _, stage := range stages {
			fresh := false
			for _, picks := range stage {
				t, err := p.edit(picks)
				if err != nil {
					return nil, err
				}
				if t.claims != nil && !m.written[t.stem] {
					fresh, now[t.stem] = true, true
					// A policy or a new durable queue changes nothing in what outlives a restart.
					if err := writeTrial(files, p.source, p.variant.as(), t, t.remakes && !m.Options.NoRestart); err != nil {
						return nil, err
					}
				}
			}
			if fresh {
				break
			}
		}
	}
	maps.Copy(now, m.written)
	m.written = now
	return files, nil
}

// MendedFile is a layout with fixes that have been tried together.
type MendedFile struct {
	Name  string // within an output folder
	Text  []byte
	Words string // what it has
}

// Mended returns a file for each layout of a broker of which some problem has a fix. Of several variants it is for the
// last, as that is the one that a team is moving to.
func (m *Mender) Mended(in *Inspection) (files []MendedFile, err error) {
	last := map[string]patient{}
	for _, p := range m.patients(in) {
		last[mendedName(p.source)] = p
	}
	fixedBrokers := map[string]bool{}
	for _, p := range last {
		fixedBrokers[p.variant.Broker] = fixedBrokers[p.variant.Broker] || p.problems(isFixed) != nil
	}
	for _, name := range sortedKeys(last) {
		if p := last[name]; fixedBrokers[p.variant.Broker] {
			file, err := p.mended()
			if err != nil {
				return nil, err
			}
			files = append(files, file)
		}
	}
	return files, nil
}

// mended takes the trial that passed with the most fixes, which is all of them unless two get in each other's way.
func (p patient) mended() (file MendedFile, err error) {
	fixed := p.problems(isFixed)
	var best []pick
	mostMended := 0
	for _, t := range p.variant.trialsOf(p.vhost) {
		var picks []pick
		mended := 0
		for _, c := range t.Loaded.Claims {
			at := slices.IndexFunc(fixed, func(one pick) bool {
				return one.Kind == Kind(c.Kind) && one.Subject == c.Subject && one.alternative == c.Alternative
			})
			if at >= 0 && t.harmless && t.mends(fixed[at].Finding) {
				picks, mended = append(picks, fixed[at]), mended+1
			}
		}
		if mended == len(t.Loaded.Claims) && mended > mostMended {
			best, mostMended = picks, mended
		}
	}
	t, err := p.edit(best)
	file = MendedFile{Name: mendedName(p.source), Text: t.Export}
	switch {
	case len(best) < len(fixed):
		file.Words = fmt.Sprintf("has %d of the %d fixes for %s, as all together did not pass", len(best), len(fixed), p.variant.Name())
	case len(best) > 0:
		file.Words = "has the fixes for " + p.variant.Name()
	}
	if file.Words != "" && len(p.Loaded.LeftOut) > 0 {
		file.Words += ", and lacks what was left out"
	}
	return file, err
}
