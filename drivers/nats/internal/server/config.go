package server

import (
	"net"
	"path"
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
	Hidden   []string               // subjects that the server keeps from those users, and from [Restricted]
}

// Restricted is a user that may do all but see what its account hides. No scenario's user can have this name.
const Restricted = "(restricted)"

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
		add := func(user string, permissions block) {
			account["users"] = append(account["users"].([]block), block{"user": Login(cell.Name, user), "password": node.Password, "permissions": permissions})
		}
		for user, may := range wanted.Users {
			add(user, block{"publish": may.Publish, "subscribe": block{"allow": may.Subscribe, "deny": append([]string{}, wanted.Hidden...)}})
		}
		if len(wanted.Hidden) > 0 {
			add(Restricted, block{"subscribe": block{"deny": wanted.Hidden}})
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
	settings, err := withSizes(node.Settings, nil)
	if err != nil {
		return drivers.Setup{}, err
	}
	// Settings for a block that this node lacks would turn it on, with default addresses and folders.
	for _, key := range labBlocks {
		if config[key] == nil {
			delete(settings, key)
		}
	}

	text, err := configText(drivers.Native(settings).Over(config))
	if err != nil {
		return drivers.Setup{}, err
	}
	return drivers.Setup{
		Args:    []string{"-c", path.Join(node.ConfigDir, configFile)},
		Files:   map[string]string{configFile: text},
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
