package inspect

import (
	"fmt"
	"time"
)

// The names in the scenario that learns what a service declares.
const (
	ServiceApp   = "service"
	DeclaredFact = "declared"
)

// ServiceScenario returns that scenario, by its file's name.
func ServiceScenario(target string, within time.Duration) map[string][]byte {
	return map[string][]byte{"service.yaml": fmt.Appendf(nil, `format: 1
id: service
title: What a service declares
targets: [%s]
steps:
  - app: {name: %s, start_within: %v}
  - export: {within: %[3]v, as: export}
observe:
  %s: step("export").reply
`, target, ServiceApp, within, DeclaredFact)}
}
