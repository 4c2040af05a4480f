package explore

import (
	"fmt"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/base/yamlfile"
)

// ReadSettings reads a broker's server settings from a YAML or JSON file. They may stand alone, under the
// broker's name, or as a scenario has them.
func ReadSettings(path string, broker drivers.Broker, brokers []drivers.Broker) (drivers.Native, error) {
	data, err := yamlfile.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("--settings: %w", err)
	}
	file := yamlfile.Parse(path, data)
	if err := file.Err(); err != nil {
		return nil, err
	}
	node := file.Root
	if !node.IsMap() {
		return nil, fmt.Errorf("--settings: %s must be a YAML map of %s's settings, as under a scenario's settings", path, broker.Title)
	}
	if inner := node.Get("settings"); inner.IsMap() {
		node = inner
	}
	for _, other := range brokers {
		if node.Get(other.Name) != nil {
			node = node.Get(broker.Name)
			if !node.IsMap() {
				return nil, fmt.Errorf("--settings: %s has no map of settings for %s", path, broker.Name)
			}
			break
		}
	}
	settings, _ := node.Value().(map[string]any)
	if broker.Recipe.Check == nil {
		node.Errorf("%s takes no settings", broker.Name)
	} else if err := broker.Recipe.Check(settings); err != nil {
		node.Errorf("%v", err)
	}
	return settings, file.Err()
}
