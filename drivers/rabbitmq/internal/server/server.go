// Package server says how to get, start and reach RabbitMQ servers.
package server

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/brokerlab/brokerlab/drivers"
)

const (
	command = "rabbitmq-server"

	amqpPort       = "amqp"
	streamPort     = "stream"
	managementPort = "management"
	erlangPort     = "erlang"
	epmdPort       = "epmd"
)

// Recipe returns the launch recipe. Nodes run the management, stream and sharding plugins.
func Recipe() drivers.Recipe {
	return drivers.Recipe{
		Program:       drivers.Program{Command: command, Inspect: inspect, Conda: "rabbitmq-server", NoSpaces: true},
		Image:         drivers.Image{Name: "rabbitmq:{version}-management", ConfigDir: "/etc/rabbitmq", DataDir: "/var/lib/rabbitmq"},
		Ports:         map[string]int{amqpPort: 5672, streamPort: 5552, managementPort: 15672},
		PeerPorts:     map[string]int{erlangPort: 25672, epmdPort: 4369},
		Configure:     configure,
		Ready:         ready,
		Ping:          ping,
		Check:         checkSettings,
		Alarms:        []string{"resource limit alarm set"},
		AlarmSettings: []string{"vm_memory_high_watermark", "disk_free_limit", "total_memory_available_override_value"},
		CheckUpgrade:  checkUpgrade,
		AnyCell:       true, // each cell makes its own vhost
		Clustering:    &drivers.Clustering{Supports: supports, Formed: formed, CaughtUp: caughtUp, Reaches: Reaches},
		Attach: &drivers.Attach{
			Example: "amqp://user:password@host:5672",
			Makes: "vhosts whose names begin with brokerlab-{run}. " +
				"List them with `rabbitmqctl list_vhosts`, and remove each with `rabbitmqctl delete_vhost NAME`.",
			Options: map[string]string{
				managementOption: "the HTTP API's `URL` (default: port 15672 of the same host, or 15671 with TLS)",
				streamOption:     "the stream protocol's `port` (default 5552, or 5551 with TLS)",
			},
		},
	}
}

// inspect finds the real start script and reads the version from the plugins' names, which saves
// booting an Erlang machine to ask. Packages put a wrapper on PATH that changes user or folder.
func inspect(_ context.Context, path string) (executable, version string, err error) {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return "", "", err
	}
	if strings.Contains(target, " ") {
		return "", "", fmt.Errorf("RabbitMQ's scripts cannot run from a path with a space, as %s is; install it in a folder without one", target)
	}
	dir := filepath.Dir(target)
	candidates := []string{
		filepath.Join(dir, command),                        // the generic build, conda-forge, Debian
		filepath.Join(dir, "../lib/rabbitmq/bin", command), // RabbitMQ's own deb and rpm packages
		filepath.Join(dir, "../libexec/sbin", command),     // Homebrew
	}
	for _, candidate := range candidates {
		script, err := filepath.EvalSymlinks(candidate)
		if err != nil {
			continue
		}
		installed, _ := os.ReadDir(pluginsOf(script)) // a wrapper has none
		for _, plugin := range installed {
			if version, found := strings.CutPrefix(plugin.Name(), "rabbit_common-"); found {
				return script, strings.TrimSuffix(version, ".ez"), nil
			}
		}
	}
	return "", "", fmt.Errorf("found no RabbitMQ installation around %s", path)
}
