// Package scenarios holds brokerlab's catalogue.
package scenarios

import "embed"

// Files has a folder for each family, and in it a YAML file for each scenario.
//
//go:embed */*.yaml
var Files embed.FS
