package lab

import (
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

// ParseVersions returns the versions of a flag in rising order, each once.
func ParseVersions(flag string, given []string) ([]string, error) {
	var versions []string
	for _, text := range given {
		version, err := semver.StrictNewVersion(strings.TrimPrefix(strings.TrimSpace(text), "v"))
		if err != nil {
			return nil, fmt.Errorf("--%s: %q is not a version; give all three numbers, as in 1.2.3", flag, text)
		}
		versions = append(versions, version.String())
	}
	if len(versions) == 0 {
		return nil, fmt.Errorf("--%s names no version", flag)
	}
	slices.SortFunc(versions, report.CompareVersions)
	return slices.Compact(versions), nil
}

// VersionsOf returns a broker's versions as they were given, or its default one.
func (q Request) VersionsOf(broker drivers.Broker) []string {
	if given, ok := q.Versions[broker.Name]; ok {
		return given
	}
	return []string{broker.DefaultVersion}
}

// versionsToRun has no entry for a broker that the run cannot reach.
func (q Request) versionsToRun(targets []string) (map[string][]string, error) {
	versions := map[string][]string{}
	for _, broker := range q.Brokers {
		listed, err := ParseVersions(broker.Name, q.VersionsOf(broker))
		switch _, given := q.Versions[broker.Name]; {
		case err != nil:
			return nil, err
		case !q.Launch.Attaching():
			versions[broker.Name] = listed
		case given && (len(listed) > 1 || !q.Launch.Attached(broker)):
			return nil, fmt.Errorf("with --launcher attach, --%s takes the one version that --%[1]s-url must announce", broker.Name)
		case given:
			versions[broker.Name] = listed
		case q.Launch.Attached(broker):
			versions[broker.Name] = []string{""}
		}
		for _, target := range broker.Targets {
			if versions[broker.Name] == nil && len(q.Selection.Targets) > 0 && slices.Contains(targets, target.Name) {
				return nil, fmt.Errorf("--target %s needs --%s-url", target.Name, broker.Name)
			}
		}
	}
	return versions, nil
}
