package server

import (
	"fmt"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/brokerlab/brokerlab/drivers"
)

const plugins = "rabbitmq_management,rabbitmq_stream,rabbitmq_sharding"

// tuning holds settings that save work without changing what a queue does.
var tuning = map[string]string{
	// Each connection costs three lines at the default level. Alarms are warnings.
	"log.console.level": "warning",
}

func configure(node drivers.Node) (drivers.Setup, error) {
	own := func(port string) string { return fmt.Sprint(node.Port(node.Number, port)) }
	conf := map[string]string{
		"listeners.tcp.default":        node.Listen + ":" + own(amqpPort),
		"stream.listeners.tcp.default": node.Listen + ":" + own(streamPort),
		"stream.advertised_host":       node.Host(node.Number),
		"management.tcp.ip":            node.Listen,
		"management.tcp.port":          own(managementPort),
		"default_user":                 node.User,
		"default_pass":                 node.Password,
		"log.console":                  "true",
		"log.console.use_colors":       "off",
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
			"ERL_INETRC=" + path.Join(node.ConfigDir, "inetrc"),
			"RUNNING_UNDER_SYSTEMD=true", // the script then becomes the server, so signals reach it
		},
		Files:   map[string]string{"enabled_plugins": "[" + plugins + "].\n"},
		Changed: maps.Clone(tuning),
	}
	setup.Changed["plugins"] = plugins
	if node.Quick {
		const busyWaiting = "+sbwt medium +sbwtdcpu short +sbwtdio short"
		setup.Env = append(setup.Env, "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS="+busyWaiting)
		setup.Changed["Erlang flags"] = busyWaiting
	}
	if node.Container {
		// The image's arguments are its whole command.
		setup.Args = []string{command}
		// Stream replicas listen at whatever their host's name resolves to. The hosts file would give
		// the address that clients use, and replication would go round a partition.
		setup.Files["inetrc"] = "{lookup, [file, dns]}.\n{hosts_file, \"\"}.\n{host, {127,0,0,1}, [\"localhost\"]}.\n{cache_size, 0}.\n"
		if node.Topology.Size() == 1 {
			setup.Files["inetrc"] = "{lookup, [native]}.\n"
		}
	} else if err := confine(&setup, node); err != nil {
		return setup, err
	}

	maps.Copy(conf, tuning)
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

// confine keeps a local node to its own folders, to loopback and to its cluster's own port mapper.
func confine(setup *drivers.Setup, node drivers.Node) error {
	hostname, err := os.Hostname()
	if err != nil {
		return err
	}
	short, _, _ := strings.Cut(hostname, ".")
	// Stream replicas dial the machine's name, and the rest the hosts in the nodes' names.
	hosts := fmt.Sprintf(`"localhost", %q, %q`, short, hostname)
	for number := 1; number <= node.Topology.Size(); number++ {
		hosts += fmt.Sprintf(`, "node%d"`, number)
	}
	setup.Files["inetrc"] = "{lookup, [file]}.\n{hosts_file, \"\"}.\n{host, {127,0,0,1}, [" + hosts + "]}.\n"
	epmd := fmt.Sprint(node.Port(1, epmdPort))
	setup.Companion = []string{"epmd", "-address", node.Listen, "-port", epmd}
	setup.Env = append(setup.Env,
		"ERL_EPMD_PORT="+epmd,
		"ERL_EPMD_ADDRESS="+node.Listen,
		"ERL_CRASH_DUMP_SECONDS=0",
		"RABBITMQ_SERVER_START_ARGS=-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}",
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
				return fmt.Errorf("%s: rabbitmq.conf cannot hold %q as plain text", key, value)
			}
		}
	}
	return nil
}
