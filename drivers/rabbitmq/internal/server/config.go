package server

import (
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/brokerlab/brokerlab/drivers"
)

const localhost = "127.0.0.1"

// Each connection costs three lines at the default level. Alarms are warnings.
const logLevelKey, logLevel = "log.console.level", "warning"

func configure(node drivers.Node) (drivers.Setup, error) {
	own := func(port string) string { return fmt.Sprint(node.Port(node.Number, port)) }
	conf := map[string]string{
		"listeners.tcp.default":        node.Listen + ":" + own(amqpPort),
		"stream.listeners.tcp.default": node.Listen + ":" + own(streamPort),
		"stream.advertised_host":       node.Listen,
		"management.tcp.ip":            node.Listen,
		"management.tcp.port":          own(managementPort),
		"default_user":                 node.User,
		"default_pass":                 node.Password,
		"log.console":                  "true",
		"log.console.use_colors":       "off",
		logLevelKey:                    logLevel,
		"log.file":                     "false",
	}
	if node.Topology.Size() > 1 {
		conf["cluster_formation.peer_discovery_backend"] = "classic_config"
		for peer := 1; peer <= node.Topology.Size(); peer++ {
			if peer == node.Number || !slices.Contains(node.Topology.Late, peer) {
				conf[fmt.Sprint("cluster_formation.classic_config.nodes.", peer)] = nameOf(peer)
			}
		}
	}
	setup := drivers.Setup{
		Env: []string{
			"RABBITMQ_NODENAME=" + nameOf(node.Number),
			"RABBITMQ_ERLANG_COOKIE=" + node.Password,
			"RUNNING_UNDER_SYSTEMD=true", // the script then becomes the server, so signals reach it
			// By default every node binds its first scheduler to the first core, and nodes that boot together share that one.
			"RABBITMQ_SCHEDULER_BIND_TYPE=u",
		},
		Files:   map[string]string{"enabled_plugins": "[" + pluginsFor(node) + "].\n"},
		Changed: map[string]string{"plugins": pluginsFor(node), logLevelKey: logLevel, "Erlang schedulers": "not bound to cores"},
	}
	if node.Container {
		setup.Args = []string{command} // the image's arguments are its whole command
		conf["stream.advertised_host"] = node.Host(node.Number)
		if node.Topology.Size() > 1 {
			// Stream replicas are dialled at whatever their host's name resolves to. The hosts file would
			// give the address that clients use, and replication would go round a partition.
			resolveBy(&setup, node, "file, dns", map[string][]string{localhost: {"localhost"}})
		}
	} else if err := confine(&setup, node); err != nil {
		return setup, err
	}

	if err := addSettings(conf, "", node.Settings); err != nil {
		return setup, err
	}
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(conf)) {
		fmt.Fprintf(&text, "%s = %s\n", key, conf[key])
	}
	setup.Files["conf.d/90-lab.conf"] = text.String()
	return setup, nil
}

// resolveBy sets how Erlang looks names up, with lists of names by IPv4 address in place of the hosts file.
func resolveBy(setup *drivers.Setup, node drivers.Node, methods string, names map[string][]string) {
	setup.Env = append(setup.Env, "ERL_INETRC="+path.Join(node.ConfigDir, "inetrc"))
	text := fmt.Sprintf("{lookup, [%s]}.\n{hosts_file, \"\"}.\n{cache_size, 0}.\n", methods)
	for _, address := range slices.Sorted(maps.Keys(names)) {
		var quoted []string
		for _, name := range names[address] {
			quoted = append(quoted, strconv.Quote(name))
		}
		text += fmt.Sprintf("{host, {%s}, [%s]}.\n", strings.ReplaceAll(address, ".", ","), strings.Join(quoted, ", "))
	}
	setup.Files["inetrc"] = text
}

// confine keeps a local node to its own folders, to loopback and to its cluster's own port mapper.
func confine(setup *drivers.Setup, node drivers.Node) error {
	hostname, err := os.Hostname()
	if err != nil {
		return err
	}
	short, _, _ := strings.Cut(hostname, ".")
	// Stream replicas dial the machine's name, and the rest the hosts in the nodes' names.
	hosts := map[string][]string{localhost: {"localhost", short, hostname}}
	for number := 1; number <= node.Topology.Size(); number++ {
		address := node.Host(number)
		if number == node.Number {
			address = localhost
		}
		hosts[address] = append(hosts[address], fmt.Sprint("node", number))
	}
	resolveBy(setup, node, "file", hosts)
	hideUnusedPlugins(setup, node)
	epmd := fmt.Sprint(node.Port(1, epmdPort))
	setup.Companion = []string{"epmd", "-address", node.Listen, "-port", epmd}
	startArgs := "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}"
	if node.Host(node.Number) != node.Listen {
		// The lab's relay has the same port on another address, and RabbitMQ would find it taken when it tries
		// every address. It does not try when Erlang has named the node already, which takes the cookie from HOME.
		startArgs += fmt.Sprintf(" inet_dist_listen_min %d inet_dist_listen_max %[1]d -sname %s", node.Port(node.Number, erlangPort), nameOf(node.Number))
		setup.Files[".erlang.cookie"], setup.Env = node.Password, append(setup.Env, "HOME="+node.ConfigDir)
	}
	setup.Env = append(setup.Env,
		"ERL_EPMD_PORT="+epmd,
		"ERL_EPMD_ADDRESS="+node.Listen,
		"ERL_CRASH_DUMP_SECONDS=0",
		"RABBITMQ_SERVER_START_ARGS="+startArgs,
		fmt.Sprint("RABBITMQ_DIST_PORT=", node.Port(node.Number, erlangPort)),
		"RABBITMQ_CONF_ENV_FILE="+path.Join(node.ConfigDir, "rabbitmq-env.conf"),
		"RABBITMQ_CONFIG_FILE="+path.Join(node.ConfigDir, "rabbitmq.conf"),
		"RABBITMQ_CONFIG_FILES="+path.Join(node.ConfigDir, "conf.d"),
		"RABBITMQ_ADVANCED_CONFIG_FILE="+path.Join(node.ConfigDir, "advanced.config"),
		"RABBITMQ_ENABLED_PLUGINS_FILE="+path.Join(node.ConfigDir, "enabled_plugins"),
		"RABBITMQ_MNESIA_BASE="+path.Join(node.DataDir, "mnesia"),
		"RABBITMQ_LOG_BASE="+path.Join(node.DataDir, "log"),
	)
	return nil
}
