package server

import (
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	natsd "github.com/nats-io/nats-server/v2/server"

	"github.com/brokerlab/brokerlab/drivers"
)

// block is a map in the server's configuration, which is written as JSON.
type block = map[string]any

const (
	configFile = "lab.conf"
	// A stream's max_bytes is reserved against this up front, whatever it then stores.
	maxFileStore = int64(1) << 40
)

// labBlocks are the blocks that the lab begins and a scenario may add to.
var labBlocks = []string{"jetstream", "cluster", "gateway", "leafnodes"}

// Account is what a cell needs in its account, beside a user that may do all.
type Account struct {
	Mappings map[string]string
	Users    map[string]Permissions // by the scenario's name for each
}

// Permissions are the subjects that a user may use. One to subscribe to may end in a space and a queue group.
type Permissions struct {
	Publish   []string `json:"publish"`
	Subscribe []string `json:"subscribe"`
}

// Valid leaves out what is no subject. That would permit nothing, and keep the server from starting for any cell.
func (p Permissions) Valid() Permissions {
	invalid := func(entry string) bool {
		subject, _, _ := strings.Cut(entry, " ")
		return !natsd.IsValidSubject(subject)
	}
	return Permissions{slices.DeleteFunc(p.Publish, invalid), slices.DeleteFunc(p.Subscribe, invalid)}
}

// Login returns the name under which a scenario's user logs in to a cell's account. The empty user may do all.
func Login(cell, user string) string { return strings.TrimSuffix(cell+"."+user, ".") }

func configure(node drivers.Node, accountOf func(drivers.Cell) Account) (drivers.Setup, error) {
	accounts := block{systemAccount: block{"users": usersOf(node, systemAccount)}}
	for _, name := range accountNames(node) {
		accounts[name] = block{"users": usersOf(node, name), "jetstream": "enabled"}
	}
	for _, cell := range node.Cells {
		wanted, account := accountOf(cell), accounts[cell.Name].(block)
		if len(wanted.Mappings) > 0 {
			account["mappings"] = wanted.Mappings
		}
		for user, permissions := range wanted.Users {
			account["users"] = append(account["users"].([]block), block{"user": Login(cell.Name, user), "password": node.Password, "permissions": permissions})
		}
	}
	config := block{
		"server_name":    nameOf(node.Number),
		"server_tags":    []string{nameOf(node.Number)}, // lets a stream be placed on a node
		"listen":         listenAddr(node, clientPort),
		"system_account": systemAccount,
		"accounts":       accounts,
		"jetstream":      block{"store_dir": node.DataDir, "max_file_store": maxFileStore},
	}
	changed := map[string]string{"jetstream.max_file_store": strconv.FormatInt(maxFileStore, 10)}
	if node.Topology.Size() > 1 {
		link(config, node)
	}
	// Settings for a block that this node lacks would turn it on, with default addresses and folders.
	settings := maps.Clone(node.Settings)
	for _, key := range labBlocks {
		if config[key] == nil {
			delete(settings, key)
		}
	}

	// The server reads JSON, but for \u escapes.
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", " ")
	if err := encoder.Encode(settings.Over(config)); err != nil {
		return drivers.Setup{}, err
	}
	return drivers.Setup{
		Args:    []string{"-c", path.Join(node.ConfigDir, configFile)},
		Files:   map[string]string{configFile: text.String()},
		Changed: changed,
	}, nil
}

// accountNames lists the accounts that carry messages.
func accountNames(node drivers.Node) []string {
	names := []string{probeAccount}
	for _, cell := range node.Cells {
		names = append(names, cell.Name)
	}
	return names
}

func usersOf(node drivers.Node, account string) []block {
	return []block{{"user": account, "password": node.Password}}
}

func listenAddr(node drivers.Node, port string) string {
	return net.JoinHostPort(node.Listen, strconv.Itoa(node.Port(node.Number, port)))
}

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
		return checkSettings(value)
	case []any:
		for _, item := range value {
			if err := checkValue(item); err != nil {
				return err
			}
		}
	}
	return nil
}
