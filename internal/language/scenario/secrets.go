package scenario

import "github.com/brokerlab/brokerlab/internal/output/secret"

// Secrets knows those of the scenario's settings, for every broker.
func (s *Scenario) Secrets() (mask secret.Mask) {
	for _, settings := range s.Settings {
		_, own := secret.Settings(settings)
		mask = mask.And(own)
	}
	return mask
}
