package inspect

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/facts"
	"github.com/brokerlab/brokerlab/internal/report"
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
	Untold    []string   `json:"untold,omitempty"` // why some outcomes are unknown

	title   string
	vhosts  []*vhost
	untried map[Kind][]string
}

// Untried says why a finding of some kind could have been missed. It is nil if all that bears on the kind was tried.
func (v *Variant) Untried(kind Kind) []string { return v.untried[kind] }

// Queue is what became of messages in one queue.
type Queue struct {
	Vhost    string      `json:"vhost"`
	Name     string      `json:"name"`
	Type     string      `json:"type"`
	Policy   *string     `json:"policy"`
	Rejected TripSummary `json:"rejected"`
	Poison   TripSummary `json:"poison"`
	Expired  TripSummary `json:"expired"`
	Overflow TripSummary `json:"overflow"`
	Restart  TripSummary `json:"restart"`
}

var outcomeNames = []string{"rejected", "poison", "expired", "overflow", "restart"}

// Outcomes lists them in the order of their fields.
func (q Queue) Outcomes() []TripSummary {
	return []TripSummary{q.Rejected, q.Poison, q.Expired, q.Overflow, q.Restart}
}

// TripSummary sums up the trips of one kind from a queue.
type TripSummary struct {
	End        drivers.End             `json:"outcome"`
	To         []string                `json:"to,omitempty"`
	Deliveries int                     `json:"deliveries,omitempty"`
	Why        string                  `json:"why,omitempty"`
	ByKey      map[string]drivers.Trip `json:"by_key,omitempty"` // where the key made a difference
	Cell       string                  `json:"cell,omitempty"`   // follows "report.html#" in the link to its evidence
}

func (o TripSummary) String() string {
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

// vhost is the facts of one layout's cells.
type vhost struct {
	drivers.Probed
	Loaded struct {
		drivers.Loaded
		Vhost string `json:"vhost"`
	} `json:"loaded"`

	stem  string
	cells map[drivers.Probe]string // anchors of those that were observed
	fix   func(drivers.Flaw) string
	roles roles
}

// Of reads the cells that the scenarios of this package left in a report. It returns nil if there are none.
func Of(r *report.Report, brokers []drivers.Broker) *Inspection {
	in := &Inspection{Format: 1}
	tags := map[string][]string{}
	for _, s := range r.Scenarios {
		tags[s.ID] = s.Tags
	}
	for _, cell := range r.Results {
		cut := strings.LastIndex(cell.Scenario, "-")
		broker := slices.IndexFunc(brokers, func(b drivers.Broker) bool { return b.Definitions != nil && b.Definitions.Target == cell.Target })
		if !slices.Contains(tags[cell.Scenario], Tag) || broker < 0 || !strings.HasPrefix(cell.Scenario, Tag+"-") {
			continue
		}
		probe := drivers.Probe(cell.Scenario[cut+1:])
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
		v.sumUp()
	}
	in.Differences = differences(in.Variants)
	return in
}

func (in *Inspection) variant(broker drivers.Broker, version string, tags []string) *Variant {
	v := &Variant{Broker: broker.Name, Version: version, title: broker.Title, Queues: []Queue{}, Exchanges: []Exchange{}, Findings: []Finding{}}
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
func (v *Variant) add(broker drivers.Broker, stem string, probe drivers.Probe, cell *report.Result) {
	i := slices.IndexFunc(v.vhosts, func(h *vhost) bool { return h.stem == stem })
	if i < 0 {
		i, v.vhosts = len(v.vhosts), append(v.vhosts, &vhost{stem: stem, cells: map[drivers.Probe]string{}, fix: broker.Definitions.Fix})
	}
	h := v.vhosts[i]
	refused := slices.Clone(h.Loaded.Refused)
	text, err := json.Marshal(cell.Facts)
	if err == nil {
		err = json.Unmarshal(text, h)
	}
	if h.cells[drivers.ProbePaths] != "" { // that cell has the most of the file unchanged
		h.Loaded.Refused = refused
	}
	switch {
	case cell.Status != facts.Observed:
		v.Untold = append(v.Untold, fmt.Sprintf("%s is %s: %s", cell.Scenario, cell.Status, cell.Reason))
	case err != nil:
		v.Untold = append(v.Untold, fmt.Sprintf("the facts of %s are not those of a probe: %v", cell.Scenario, err))
	default:
		h.cells[probe] = cell.Anchor()
		v.LeftOut, v.Changed = append(v.LeftOut, h.Loaded.LeftOut...), slices.Concat(v.Changed, h.Loaded.Changed, h.Changed)
	}
}

func sortedOnce(list []string) []string {
	return append([]string{}, slices.Compact(slices.Sorted(slices.Values(list)))...)
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

func (v *Variant) sumUp() {
	v.LeftOut, v.Changed = sortedOnce(v.LeftOut), sortedOnce(v.Changed)
	v.untried = map[Kind][]string{}
	for _, kind := range Kinds {
		v.untried[kind] = v.Untold
	}
	slices.SortFunc(v.vhosts, func(a, b *vhost) int { return cmp.Compare(a.Loaded.Vhost, b.Loaded.Vhost) })
	for _, h := range v.vhosts {
		h.roles = rolesOf(h)
		for _, name := range sortedOnce(slices.Concat(sortedKeys(h.Queues), sortedKeys(h.Restart))) {
			v.Queues = append(v.Queues, h.queue(name))
		}
		for _, name := range sortedKeys(h.Entrances) {
			v.Exchanges = append(v.Exchanges, Exchange{h.Loaded.Vhost, name, h.Entrances[name].Type, h.Entrances[name].Routes})
		}
		v.Findings = append(v.Findings, h.findings()...)
	}
	slices.SortStableFunc(v.Findings, func(a, b Finding) int { return slices.Index(Kinds, a.Kind) - slices.Index(Kinds, b.Kind) })
}

func (h *vhost) queue(name string) Queue {
	described, paths := h.Queues[name], h.cells[drivers.ProbePaths]
	q := Queue{
		Vhost: h.Loaded.Vhost, Name: name, Type: described.Type,
		Rejected: outcomeOf(h.Rejected[name], paths), Poison: outcomeOf(h.Poison[name], paths), Overflow: outcomeOf(h.Overflow[name], paths),
		Expired: outcomeOf(h.Expired[name], h.expiryCell(name)), Restart: outcomeOf(h.Restart[name], h.cells[drivers.ProbeRestart]),
	}
	if described.Policy != "" {
		q.Policy = &described.Policy
	}
	if described.Bound && q.Rejected.End == drivers.EndNone {
		q.Rejected = TripSummary{End: drivers.EndUnknown, Why: "the lab found no message that reaches it", Cell: paths}
		q.Poison = q.Rejected
	}
	return q
}

// expiryCell is the one that watched a queue's messages expire, or the queue itself.
func (h *vhost) expiryCell(queue string) string {
	if hasFlaw(h.Expired[queue], drivers.FlawQueueExpires) {
		return h.cells[drivers.ProbePaths]
	}
	return h.cells[drivers.ProbeExpiry]
}

// endOrder says which end stands for trips that differ.
var endOrder = []drivers.End{drivers.EndUnknown, drivers.EndLoops, drivers.EndMoved, drivers.EndDropped, drivers.EndKept, drivers.EndRefused}

func outcomeOf(trips map[string]drivers.Trip, cell string) TripSummary {
	o := TripSummary{End: drivers.EndNone, Cell: cell}
	if cell == "" {
		return TripSummary{End: drivers.EndUnknown, Why: "its trial did not run to the end"}
	}
	keys := sortedKeys(trips)
	for i, key := range keys {
		trip := trips[key]
		if i == 0 || slices.Index(endOrder, trip.End) < slices.Index(endOrder, o.End) {
			o.End, o.Deliveries, o.Why = trip.End, trip.Deliveries, trip.Why
		}
		if first := trips[keys[0]]; trip.End != first.End || !slices.Equal(trip.To, first.To) {
			o.ByKey = trips
		}
		o.To = append(o.To, trip.To...)
	}
	o.To = slices.Compact(slices.Sorted(slices.Values(o.To)))
	return o
}

// Told reports whether every cell ran to its end, or could not be asked for.
func (in *Inspection) Told() bool {
	return !slices.ContainsFunc(in.Variants, func(v *Variant) bool { return v.Untold != nil })
}

func (o TripSummary) unknown() bool { return o.End == drivers.EndUnknown }
