package server

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/brokerlab/brokerlab/drivers"
)

// reserved matches the settings that are the lab's: addresses, other listeners, credentials and files.
// A scenario that set them could open a port, dial another host, hide an alarm or read a file.
var reserved = regexp.MustCompile(`^(` +
	`(stream\.)?listeners|stream\.advertised_\w+|management\.(tcp|ssl|listener|path_prefix|http_log_dir|load_definitions)|` +
	`distribution|cluster_formation|default_(user|pass|vhost|permissions|user_tags)|auth_\w+|ssl_options|` +
	`log|load_definitions|definitions|raft\.data_dir|include)(\.|$)`)

var keyForm = regexp.MustCompile(`^[\w-]+(\.[\w-]+)*$`)

func checkSettings(settings drivers.Native) error {
	return addSettings(map[string]string{}, "", settings)
}

// addSettings lays a scenario's settings over conf. Nested maps are the parts of a dotted name.
func addSettings(conf map[string]string, prefix string, settings map[string]any) error {
	for _, part := range slices.Sorted(maps.Keys(settings)) {
		key := prefix + part
		if !keyForm.MatchString(key) {
			return fmt.Errorf("%q is not the name of a setting in rabbitmq.conf", key)
		}
		if reserved.MatchString(key) {
			return fmt.Errorf("%s is the lab's to set", key)
		}
		switch value := settings[part].(type) {
		case nil:
			delete(conf, key)
		case map[string]any:
			if err := addSettings(conf, key+".", value); err != nil {
				return err
			}
		case []any:
			return fmt.Errorf("%s: rabbitmq.conf has no lists; number the items, as in %[1]s.1", key)
		case float64:
			conf[key] = strconv.FormatFloat(value, 'f', -1, 64)
		default:
			// The file has no escapes that every version knows, and "$(" reads the environment or a file.
			conf[key] = fmt.Sprint(value)
			if conf[key] == "" || strings.ContainsAny(conf[key], "\r\n#'") || strings.Contains(conf[key], "$(") {
				return fmt.Errorf("%s: rabbitmq.conf cannot hold an empty value, or one with a line break, #, ' or $(", key)
			}
		}
	}
	return nil
}
