package server

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/nats-io/nats-server/v2/conf"
	natsd "github.com/nats-io/nats-server/v2/server"

	"github.com/brokerlab/brokerlab/drivers"
)

// reserved matches the settings that are the lab's: addresses, other listeners, credentials and files.
// A scenario that set them could open a port, dial another host or write outside the node's folder.
var reserved = regexp.MustCompile(`^(` +
	`(server_)?name|server_tags|listen|host|net|port|(client_)?advertise|routes|remotes|gateways|proxies|` +
	`https?(_port)?|monitor_port|prof_port|websocket|ws|mqtt|tls|tpm|ocsp.*|resolver.*|` +
	`accounts?.*|system(_account)?|authorization|authentication|no_auth_user|operators?|roots?.*|trusted.*|` +
	`include|store(_?dir)?|(log|pid)_?file|ports_file_dir|(remote_)?syslog)$`)

// A quoted key has no escapes.
var keyForm = regexp.MustCompile(`^[\w-]+$`)

func checkSettings(settings drivers.Native) error {
	if err := checkNames(settings); err != nil {
		return err
	}
	_, err := withSizes(settings, nil)
	return err
}

func checkNames(settings drivers.Native) error {
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		switch lower := strings.ToLower(key); {
		case !keyForm.MatchString(key):
			return fmt.Errorf("%q is not the name of a setting; nest the parts of a name as maps", key)
		case reserved.MatchString(lower):
			return fmt.Errorf("%s is the lab's to set", key)
		case lower == "leaf" || slices.Contains(labBlocks, lower):
			// Anything else would replace the lab's block, and with it the addresses and the data folder.
			if key != lower || key == "leaf" || settings.Section(key) == nil {
				return fmt.Errorf("%s must be a map, under one of %s", key, strings.Join(labBlocks, ", "))
			}
		}
		if err := checkValue(settings[key]); err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
	}
	return nil
}

func checkValue(value any) error {
	switch value := value.(type) {
	case map[string]any:
		return checkNames(value)
	case []any:
		for _, item := range value {
			if err := checkValue(item); err != nil {
				return err
			}
		}
	}
	return nil
}

// sizeForm matches a number with a unit, such as 1MB, which the server reads as a number only without quotes.
var sizeForm = regexp.MustCompile(`(?i)^\d+[kmgtpe]i?b?$`)

// withSizes returns settings with a number in place of each size that the server would not take as text. YAML does not
// tell 1MB from "1MB", and 2m may be a time, so the linked server's own reader decides. The settings are those of the
// block at path.
func withSizes(settings block, path []string) (block, error) {
	read := block{}
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		value, at := settings[key], append(slices.Clip(path), key)
		var err error
		if section, ok := value.(block); ok {
			if read[key], err = withSizes(section, at); err != nil {
				return nil, err
			}
			continue
		}
		read[key], err = value, tryValue(at, value)
		if text, _ := value.(string); err != nil && sizeForm.MatchString(text) {
			if parsed, _ := conf.Parse("size: " + text); parsed["size"] != nil && tryValue(at, parsed["size"]) == nil {
				read[key], err = parsed["size"], nil
			}
		}
		// Any other complaint may be this version's alone, and the server that runs words it well.
		if err != nil && strings.Contains(err.Error(), "interface conversion") {
			return nil, fmt.Errorf("%s cannot be %v, which is of the wrong type", strings.Join(at, "."), value)
		}
	}
	return read, nil
}

// tryValue has the linked server read a configuration that holds one value. It starts nothing.
func tryValue(path []string, value any) error {
	for _, key := range slices.Backward(path) {
		value = block{key: value}
	}
	text, err := configText(value)
	if err != nil {
		return err
	}
	return new(natsd.Options).ProcessConfigString(text)
}

// configText writes JSON, which the server reads but for \u escapes.
func configText(config any) (string, error) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", " ")
	err := encoder.Encode(config)
	return text.String(), err
}

// inForce leaves out the settings for a block that no node of a topology has.
func inForce(settings drivers.Native, t drivers.Topology) drivers.Native {
	kept := maps.Clone(settings)
	for key, has := range map[string]bool{"cluster": hubs(t) > 1, "gateway": len(t.Clusters) > 1, "leafnodes": len(t.Leaves) > 0} {
		if !has {
			delete(kept, key)
		}
	}
	return kept
}
