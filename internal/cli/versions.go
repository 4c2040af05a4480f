package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/brokerlab/brokerlab/internal/output/report"
)

// parseVersions returns the versions of a flag in rising order, each once.
func parseVersions(flag string, given []string) ([]string, error) {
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
