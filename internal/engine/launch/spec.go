package launch

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/drivers"
)

// A version becomes part of paths, package names and image names.
var versionForm = regexp.MustCompile(`^[0-9]+(\.[0-9]+)*([-.][0-9A-Za-z]+)*$`)

// vetted fills in the defaults, and refuses what no launcher could start.
func (s Spec) vetted() (Spec, error) {
	recipe, title := s.Broker.Recipe, s.Broker.Title
	if recipe.Configure == nil || recipe.Ready == nil {
		return s, fmt.Errorf("the recipe of %s needs Configure and Ready", title)
	}
	s.Version = cmp.Or(s.Version, s.Broker.DefaultVersion)
	for _, version := range s.versions() {
		if !versionForm.MatchString(version) {
			return s, fmt.Errorf("%q is not a version of %s, such as %s", version, title, s.Broker.DefaultVersion)
		}
	}
	if len(s.Topology.Clusters) == 0 {
		s.Topology.Clusters = []int{1}
	}
	if s.Topology.Size() > 1 {
		if recipe.Clustering == nil {
			return s, drivers.Skipped("The lab runs " + title + " as one node only.")
		}
		if err := recipe.Clustering.Supports(s.Topology); err != nil {
			return s, err
		}
	}
	if len(s.Topology.Late) >= s.Topology.Size() {
		return s, drivers.Skipped("Every node is late, so none is there to be joined.")
	}
	if len(s.Settings) == 0 {
		return s, nil
	}
	if recipe.Check == nil {
		return s, drivers.Skipped("The lab has no way to give " + title + " server settings.")
	}
	if err := recipe.Check(s.Settings); err != nil {
		return s, fmt.Errorf("settings of %s: %w", title, err)
	}
	s.Settings = SettingsInForce(recipe, s.Settings, s.Topology)
	return s, nil
}

// SettingsInForce returns those of a scenario's settings that some node of a topology takes.
func SettingsInForce(recipe drivers.Recipe, settings drivers.Native, topology drivers.Topology) drivers.Native {
	if recipe.InForce == nil {
		return settings
	}
	return recipe.InForce(settings, topology)
}

// versions lists the first version and those that nodes will move to.
func (s Spec) versions() []string { return slices.Concat([]string{s.Version}, s.Upgrades) }

// invitesAlarms reports whether the scenario's settings can cause an alarm.
func (s Spec) invitesAlarms() bool {
	flat := map[string]string{}
	flatten(flat, "", s.Settings)
	for name := range flat {
		if slices.ContainsFunc(s.Broker.Recipe.AlarmSettings, func(start string) bool { return strings.HasPrefix(name, start) }) {
			return true
		}
	}
	return false
}

// quick reports whether the data may live in memory, where it would not outlast a container.
func (s Spec) quick() bool { return !s.RealDisk && len(s.Faults) == 0 }

func allPorts(recipe drivers.Recipe) map[string]int {
	ports := maps.Collect(maps.All(recipe.Ports))
	maps.Copy(ports, recipe.PeerPorts)
	return ports
}
