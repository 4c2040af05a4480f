package catalogue

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/base/lists"
	"github.com/brokerlab/brokerlab/internal/base/yamlfile"
	"github.com/brokerlab/brokerlab/internal/language/roster"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
)

// Ask is [Library.Select] for a run. Where the selection names no targets, it leaves out each broker that runs only
// on request, unless requested has its name or a target's, or a named scenario would run nowhere else. It returns
// the brokers that thereby lose cells.
func (l *Library) Ask(selection Selection, requested []string) (selected []*scenario.Scenario, notAsked roster.Roster, err error) {
	selected, err = l.Select(selection)
	if err != nil || len(selection.Targets) > 0 {
		return selected, nil, err
	}
	idle := slices.DeleteFunc(slices.Clone(l.brokers), func(broker drivers.Broker) bool {
		return !broker.OnRequest || len(lists.Common(roster.Roster{broker}.Names(), requested)) > 0
	})
	if len(idle) == len(l.brokers) {
		return selected, nil, nil
	}
	var wanted, needed []string
	for _, s := range selected {
		wanted = lists.Including(wanted, s.Targets...)
		if len(selection.Names) > 0 && len(lists.Without(s.Targets, idle.Targets())) == 0 {
			needed = lists.Including(needed, s.Targets...)
		}
	}
	notAsked = slices.DeleteFunc(idle, func(broker drivers.Broker) bool {
		own := roster.Roster{broker}.Targets()
		return len(lists.Common(own, wanted)) == 0 || len(lists.Common(own, needed)) > 0
	})
	for _, s := range selected {
		s.Targets = lists.Without(s.Targets, notAsked.Targets())
	}
	selected = slices.DeleteFunc(selected, func(s *scenario.Scenario) bool { return len(s.Targets) == 0 })
	if len(selected) == 0 {
		return nil, nil, fmt.Errorf("the selected scenarios are all for brokers that run only on request; add --target %s", strings.Join(notAsked.Brokers(), ","))
	}
	return selected, notAsked, nil
}

// AllTargets stands for every target among the names of [Selection.Targets], even those that run only on request.
const AllTargets = "all"

// Targets returns the targets that some names of targets, brokers or traits stand for. No names stand for all.
func (l *Library) Targets(names []string) ([]string, error) {
	if len(names) == 0 {
		return l.brokers.Targets(), nil
	}
	var targets []string
	var mistakes []error
	for _, name := range names {
		name = strings.TrimSpace(name)
		meant := l.brokers.Meant(name)
		switch err := l.brokers.Check(name, AllTargets); {
		case err != nil && name == AllTargets:
			meant = l.brokers.Targets()
		case err != nil:
			mistakes = append(mistakes, yamlfile.Mistakef("%v", err))
		case len(meant) == 0:
			mistakes = append(mistakes, yamlfile.Mistakef("no target of this program is of the kind %s", name))
		}
		targets = lists.Including(targets, meant...)
	}
	return targets, errors.Join(mistakes...)
}
