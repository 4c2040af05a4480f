package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

// describeSurvey words the events that tell what was in force, and how the last read ended.
func describeSurvey(event *facts.Event, queue string, detail *facts.Detail) string {
	switch event.Kind {
	case facts.Surveyed:
		return "the lab asks the broker which routes and limits are in force" + around(", and gets no answer: ", detail.Text, "")
	case facts.InForce:
		return "in force for " + queue + ": " + cmp.Or(settings(event, detail), "no limit and no dead-letter route")
	case facts.Emptied:
		return "the broker has nothing in " + queue
	case facts.Swept:
		return "that call may have taken messages out of " + queue
	case facts.Gained:
		return "#" + numbers(event) + " found to be in " + queue
	case facts.Onward:
		return fmt.Sprintf("by the lab's reading of the routes at survey %d, %s would dead-letter #%s to %s", event.Value, queue, numbers(event), destinations(detail.Route))
	case facts.ReadBack:
		return "the last read of " + queue + " ends" + when(event.Value > 0, fmt.Sprintf("; the broker keeps %d more that no reader can get", event.Value)) +
			when(event.Count > 0, fmt.Sprintf("; the queue had %d more, which expired as it was read", event.Count))
	}
	return event.Kind.String()
}

func settings(event *facts.Event, detail *facts.Detail) string {
	limits := detail.Limits
	return list(
		limit("ttl", limits.TTL), limit("max_length", limits.MaxLength), limit("max_bytes", limits.MaxBytes),
		limit("a limit for each topic of", limits.MaxPerTopic), limit("delivery_limit", limits.DeliveryLimit), when(limits.RefusesNew, "refuses when full"),
		when(event.PassesDeadLetters(), "a dead-letter route"), around("perhaps more, as ", detail.Text, ""))
}

func limit[T any](name string, value *T) string {
	if value == nil {
		return ""
	}
	return fmt.Sprint(name, " ", *value)
}

func destinations(route *drivers.Route) string {
	if route == nil {
		route = &drivers.Route{}
	}
	names := slices.Clone(route.To)
	for _, choice := range route.Choices {
		names = append(names, "one of "+strings.Join(choice.Among, ", "))
	}
	return cmp.Or(list(append(names, around("perhaps ", strings.Join(route.Maybe, ", "), ""))...), "no queue")
}
