package schedule

import (
	"fmt"

	"github.com/Masterminds/semver/v3"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

func newer(a, b string) bool {
	this, errA := semver.NewVersion(a)
	that, errB := semver.NewVersion(b)
	return errA == nil && errB == nil && this.GreaterThan(that)
}

// checkUpgrades skips an upgrade to the run's version that the broker does not support. A step that names
// its version asks for just that.
func (e *entry) checkUpgrades() error {
	for _, do := range e.Faults {
		switch check := e.Broker.Recipe.CheckUpgrade; {
		case do.Kind != facts.Upgrade:
		case do.To != "":
			return nil // the nodes' versions are the scenario's business from here on
		case newer(e.Version, e.Upgrade):
			return drivers.Skipped(fmt.Sprintf("From %s %s to %s is a step down, and no upgrade.", e.Broker.Title, e.Version, e.Upgrade))
		case check != nil:
			return check(e.Version, e.Upgrade)
		}
	}
	return nil
}

// untried says so if the cell meets a version that is newer than any that its driver has been run on.
func (e *entry) untried() string {
	versions := []string{e.Version}
	for _, do := range e.Faults {
		if do.Kind == facts.Upgrade {
			versions = append(versions, e.UpgradeOf(do))
		}
	}
	for _, version := range versions {
		if warning := Untried(e.Broker, version); warning != "" {
			return warning
		}
	}
	return ""
}

// Untried returns a warning for a version that is newer than any that the broker's driver has been run on.
func Untried(broker drivers.Broker, version string) string {
	if !newer(version, broker.NewestTried) {
		return ""
	}
	return fmt.Sprintf("%s %s is newer than %s, the newest that this lab has been tried on.", broker.Title, version, broker.NewestTried)
}
