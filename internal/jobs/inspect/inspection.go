package inspect

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/topology"
	"github.com/brokerlab/brokerlab/internal/engine/run"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

// Inspection is topology.json.
type Inspection struct {
	Format      int          `json:"format"`
	Variants    []*Variant   `json:"variants"`
	Differences []Difference `json:"differences"`
}

// Variant is a broker's files at one version, as they are or converted.
type Variant struct {
	Broker    string     `json:"broker"`
	Version   string     `json:"version"`
	As        *string    `json:"as"`
	Queues    []Queue    `json:"queues"`
	Exchanges []Exchange `json:"exchanges"`
	Findings  []Finding  `json:"findings"`
	LeftOut   []string   `json:"left_out"`
	Changed   []string   `json:"changed"`
	Untold    []string   `json:"untold,omitempty"` // what could not be tried, and why

	title    string
	vhosts   []*vhost
	trials   []*vhost // of their layouts with edits
	untried  map[Kind][]string
	cutShort bool // some cell did not run to its end
}

// Queue is what became of messages in one queue.
type Queue struct {
	Vhost    string      `json:"vhost"`
	Name     string      `json:"name"`
	Type     string      `json:"type"`
	Policy   *string     `json:"policy"`
	Role     string      `json:"role,omitempty"` // "parking" or "waiting", where the lab guessed that no worker reads it
	Rejected FateSummary `json:"rejected"`
	Poison   FateSummary `json:"poison"`
	Expired  FateSummary `json:"expired"`
	Overflow FateSummary `json:"overflow"`
	Restart  FateSummary `json:"restart"`
}

var outcomeNames = []string{rejected, poison, expired, overflow, restart}

// Outcomes lists them in the order of their fields.
func (q Queue) Outcomes() []FateSummary {
	return []FateSummary{q.Rejected, q.Poison, q.Expired, q.Overflow, q.Restart}
}

// FateSummary sums up the fates of one kind from a queue.
type FateSummary struct {
	End        topology.End             `json:"outcome"`
	To         []string                 `json:"to,omitempty"`
	Deliveries int                      `json:"deliveries,omitempty"`
	Why        string                   `json:"why,omitempty"`
	ByKey      map[string]topology.Fate `json:"by_key,omitempty"` // where the key made a difference
	Cell       string                   `json:"cell,omitempty"`   // follows "report.html#" in the link to its evidence
}

func (o FateSummary) String() string {
	words := string(o.End)
	if o.To != nil {
		words += " to " + strings.Join(o.To, ", ")
	}
	if o.Deliveries > 1 {
		words += fmt.Sprintf(" after %d deliveries", o.Deliveries)
	}
	if o.ByKey != nil {
		words += ", depending on the key"
	}
	return words
}

// Exchange is where publishes to an exchange or a stream went.
type Exchange struct {
	Vhost  string              `json:"vhost"`
	Name   string              `json:"name"`
	Type   string              `json:"type"`
	Routes map[string][]string `json:"routes"`
}

// Name words a variant, as in "RabbitMQ 4.2.5 as rabbitmq-quorum".
func (v *Variant) Name() string {
	if v.As != nil {
		return v.title + " " + v.Version + " as " + *v.As
	}
	return v.title + " " + v.Version
}

func (v *Variant) as() string { return *cmp.Or(v.As, new(string)) }

// vhost is the facts of one layout's cells.
type vhost struct {
	topology.Probed
	Loaded run.LoadReply `json:"loaded"`

	stem     string
	cells    map[topology.Probe]string // anchors of those that were observed
	fix      func(topology.Flaw) string
	roles    roles
	found    []Finding
	cutShort bool
	harmless bool // its edits have lost nothing new
}

// Of reads the cells that the scenarios of this package left in a report. It returns nil if there are none.
func Of(r *report.Report, brokers []drivers.Broker) *Inspection {
	in := &Inspection{Format: 1}
	tags := map[string][]string{}
	for _, s := range r.Scenarios {
		tags[s.ID] = s.Tags
	}
	// What paths saw of an idle queue is laid over what expiry saw of its messages.
	for _, cell := range slices.SortedStableFunc(slices.Values(r.Results), func(a, b report.Result) int { return cmp.Compare(a.Scenario, b.Scenario) }) {
		cut := strings.LastIndex(cell.Scenario, "-")
		broker := slices.IndexFunc(brokers, func(b drivers.Broker) bool { return b.Definitions != nil && b.Definitions.Target == cell.Target })
		if !slices.Contains(tags[cell.Scenario], Tag) || broker < 0 || !strings.HasPrefix(cell.Scenario, Tag+"-") {
			continue
		}
		probe := topology.Probe(cell.Scenario[cut+1:])
		if slices.ContainsFunc(probeScenarios, func(t probeScenario) bool { return t.probe == probe }) {
			in.variant(brokers[broker], cell.Version, tags[cell.Scenario]).add(brokers[broker], cell.Scenario[:cut], probe, &cell)
		}
	}
	if in.Variants == nil {
		return nil
	}
	slices.SortStableFunc(in.Variants, func(a, b *Variant) int {
		return cmp.Or(cmp.Compare(a.Broker, b.Broker), report.CompareVersions(a.Version, b.Version), cmp.Compare(a.Name(), b.Name()))
	})
	for _, v := range in.Variants {
		v.find()
	}
	for earlier, later := range successions(in.Variants) {
		later.raiseNewLosses(earlier)
	}
	for _, v := range in.Variants {
		v.sumUp()
	}
	in.Differences = differences(in.Variants)
	return in
}

func (in *Inspection) variant(broker drivers.Broker, version string, tags []string) *Variant {
	v := &Variant{Broker: broker.Name, Version: version, title: broker.Title, Queues: []Queue{}, Exchanges: []Exchange{}, Findings: []Finding{}}
	v.untried = map[Kind][]string{}
	for _, tag := range tags {
		if as, converted := strings.CutPrefix(tag, asPrefix); converted {
			v.As = &as
		}
	}
	if i := slices.IndexFunc(in.Variants, func(known *Variant) bool { return known.Name() == v.Name() }); i >= 0 {
		return in.Variants[i]
	}
	in.Variants = append(in.Variants, v)
	return v
}

// add lays a cell's facts over those of its vhost. A map that is read into keeps what it has.
func (v *Variant) add(broker drivers.Broker, stem string, probe topology.Probe, cell *report.Result) {
	isTrial, list := trialStem.MatchString(stem), &v.vhosts
	if isTrial {
		list = &v.trials
	}
	i := slices.IndexFunc(*list, func(h *vhost) bool { return h.stem == stem })
	if i < 0 {
		i, *list = len(*list), append(*list, &vhost{stem: stem, cells: map[topology.Probe]string{}, fix: broker.Definitions.Fix})
	}
	h := (*list)[i]
	refused := slices.Clone(h.Loaded.Refused)
	text, err := json.Marshal(cell.Facts)
	if err == nil {
		err = json.Unmarshal(text, h)
	}
	if h.cells[topology.ProbePaths] != "" { // that cell has the most of the file unchanged
		h.Loaded.Refused = refused
	}
	why := ""
	switch {
	case cell.Status != facts.Observed:
		why = fmt.Sprintf("%s is %s: %s", cell.Scenario, cell.Status, cell.Reason)
	case err != nil:
		why = fmt.Sprintf("the facts of %s are not those of a probe: %v", cell.Scenario, err)
	default:
		h.cells[probe] = cell.Anchor()
	}
	h.cutShort = h.cutShort || why != ""
	switch {
	case isTrial:
	case why == "":
		v.LeftOut, v.Changed = append(v.LeftOut, h.Loaded.LeftOut...), slices.Concat(v.Changed, h.Loaded.Changed, h.Changed)
	default:
		v.cutShort = true
		v.leaveUntold(why, map[topology.Probe][]Kind{topology.ProbePaths: Kinds, topology.ProbeExpiry: shownBy[expired], topology.ProbeRestart: shownBy[restart]}[probe]...)
	}
}

func sortedOnce(list []string) []string {
	return append([]string{}, slices.Compact(slices.Sorted(slices.Values(list)))...)
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

func (v *Variant) find() {
	slices.SortFunc(v.vhosts, func(a, b *vhost) int { return cmp.Compare(a.Loaded.Vhost, b.Loaded.Vhost) })
	for _, h := range v.vhosts {
		h.roles = rolesOf(h)
		h.found = h.findings()
	}
}

func (v *Variant) sumUp() {
	for _, h := range v.vhosts {
		first := len(v.Queues)
		for _, name := range sortedOnce(slices.Concat(sortedKeys(h.Queues), sortedKeys(h.Restart))) {
			v.Queues = append(v.Queues, h.queue(name))
		}
		for _, name := range sortedKeys(h.Destinations) {
			v.Exchanges = append(v.Exchanges, Exchange{h.Loaded.Vhost, name, h.Destinations[name].Type, h.Destinations[name].Routes})
		}
		v.noteUnknowns(h, v.Queues[first:])
		v.offerFixes(h)
		v.Findings, v.Changed = append(v.Findings, h.found...), append(v.Changed, h.roles.guesses()...)
	}
	v.LeftOut, v.Changed = sortedOnce(v.LeftOut), sortedOnce(v.Changed)
	slices.SortStableFunc(v.Findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(b.Level, a.Level), slices.Index(Kinds, a.Kind)-slices.Index(Kinds, b.Kind)) // problems come first
	})
}

func (h *vhost) fates(trial string) topology.Fates { return trials[trial].fates(h) }

// cellOf names the cell that made a trial in a queue, if it ran to its end.
func (h *vhost) cellOf(trial, queue string) string {
	switch {
	case trial == restart:
		return h.cells[topology.ProbeRestart]
	case trial == circled, trial == expired && !hasFlaw(h.Expired[queue], topology.FlawQueueExpires):
		return h.cells[topology.ProbeExpiry]
	}
	return h.cells[topology.ProbePaths]
}

func (h *vhost) queue(name string) Queue {
	described, paths := h.Queues[name], h.cells[topology.ProbePaths]
	q := Queue{
		Vhost: h.Loaded.Vhost, Name: name, Type: described.Type, Role: h.roles.of(name),
		Rejected: outcomeOf(h.Rejected[name], paths), Poison: outcomeOf(h.Poison[name], paths), Overflow: outcomeOf(h.Overflow[name], paths),
		Expired: outcomeOf(h.Expired[name], h.cellOf(expired, name)), Restart: outcomeOf(h.Restart[name], h.cells[topology.ProbeRestart]),
	}
	if described.Policy != "" {
		q.Policy = &described.Policy
	}
	if !described.Unread && q.Rejected.End == topology.EndNone {
		q.Rejected = FateSummary{End: topology.EndUnknown, Why: topology.NoWayIn, Cell: paths}
		q.Poison = q.Rejected
	}
	return q
}

// endOrder says which end stands for fates that differ.
var endOrder = []topology.End{topology.EndUnknown, topology.EndLoops, topology.EndMoved, topology.EndDropped, topology.EndKept, topology.EndRefused}

func outcomeOf(fates map[string]topology.Fate, cell string) FateSummary {
	o := FateSummary{End: topology.EndNone, Cell: cell}
	if cell == "" {
		return FateSummary{End: topology.EndUnknown, Why: "a trial was not made, or did not run to its end"}
	}
	keys := sortedKeys(fates)
	for i, key := range keys {
		fate := fates[key]
		if i == 0 || slices.Index(endOrder, fate.End) < slices.Index(endOrder, o.End) {
			o.End, o.Deliveries, o.Why = fate.End, fate.Deliveries, fate.Why
		}
		if first := fates[keys[0]]; fate.End != first.End || !slices.Equal(fate.To, first.To) {
			o.ByKey = fates
		}
		o.To = append(o.To, fate.To...)
	}
	o.To = slices.Compact(slices.Sorted(slices.Values(o.To)))
	return o
}
