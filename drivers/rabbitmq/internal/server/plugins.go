package server

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/drivers"
)

const plugins = "rabbitmq_management,rabbitmq_stream,rabbitmq_sharding"

// exchangePlugins are the types of exchange that ship with the broker. They make a node boot more slowly.
const exchangePlugins = "rabbitmq_consistent_hash_exchange,rabbitmq_random_exchange,rabbitmq_recent_history_exchange,rabbitmq_jms_topic_exchange"

// pluginsFor turns the exchange plugins on where a cell loads a team's topology.
func pluginsFor(node drivers.Node) string {
	if slices.ContainsFunc(node.Cells, func(cell drivers.Cell) bool { return len(cell.Plan.Loads) > 0 }) {
		return plugins + "," + exchangePlugins
	}
	return plugins
}

// hideUnusedPlugins gives a local node a plugins folder with only the applications that it runs. At boot,
// RabbitMQ parses the schema and loads the modules of every plugin in that folder, enabled or not, which is
// two fifths of the boot. A scenario's settings may name any plugin, so a node with settings sees them all.
func hideUnusedPlugins(setup *drivers.Setup, node drivers.Node) {
	if len(node.Settings) > 0 {
		return
	}
	needed := neededApplications(pluginsOf(node.Executable), pluginsFor(node))
	if needed == nil {
		return
	}
	folder := "plugins-" + node.Version // an upgrade keeps the configuration folder
	setup.Links = map[string]string{}
	for _, dir := range needed {
		setup.Links[path.Join(folder, filepath.Base(dir))] = dir
	}
	setup.Changed["plugins folder"] = "only those that run, loaded in one batch"
	setup.Env = append(setup.Env, "RABBITMQ_PLUGINS_DIR="+path.Join(node.ConfigDir, folder), loadAtOnce())
}

func pluginsOf(script string) string { return filepath.Join(filepath.Dir(script), "../plugins") }

var dependencies = regexp.MustCompile(`\{applications,\s*\[([^\]]*)\]`)

// neededApplications returns the folders of the server, of the lab's plugins and of all that they depend on.
// It returns nil if it cannot read one of them, as when an installation keeps its plugins in archives.
func neededApplications(folder, plugins string) (dirs []string) {
	entries, _ := os.ReadDir(folder) // then the server is not found below
	installed := map[string]string{}
	for _, entry := range entries {
		name, _, _ := strings.Cut(entry.Name(), "-")
		installed[name] = filepath.Join(folder, entry.Name())
	}
	if installed["rabbit"] == "" {
		return nil
	}
	for wanted := strings.Split("rabbit,"+plugins, ","); len(wanted) > 0; wanted = wanted[1:] {
		name := strings.Trim(wanted[0], " \t\r\n'")
		dir := installed[name]
		if dir == "" {
			continue // it is part of Erlang, or has been taken
		}
		delete(installed, name)
		description, _ := os.ReadFile(filepath.Join(dir, "ebin", name+".app"))
		found := dependencies.FindSubmatch(description)
		if found == nil {
			return nil
		}
		dirs, wanted = append(dirs, dir), append(wanted, strings.Split(string(found[1]), ",")...)
	}
	return dirs
}
