package main

import (
	"context"
	"fmt"
	"os/exec"
	"path"
	"regexp"

	"github.com/brokerlab/brokerlab/drivers"
)

const clientPort = "client"

func recipe() drivers.Recipe {
	return drivers.Recipe{
		Program:   drivers.Program{Command: "redis-server", Inspect: inspect, Conda: "redis-server"},
		Ports:     map[string]int{clientPort: 6379},
		Configure: configure,
		Ready:     ready,
	}
}

var versionPattern = regexp.MustCompile(`v=(\S+)`)

func inspect(ctx context.Context, command string) (executable, version string, err error) {
	out, err := exec.CommandContext(ctx, command, "--version").Output()
	if err != nil {
		return "", "", err
	}
	found := versionPattern.FindSubmatch(out)
	if found == nil {
		return "", "", fmt.Errorf("%s --version gave no version: %q", command, out)
	}
	return command, string(found[1]), nil
}

// configure turns the append-only file on, since queues are durable unless a scenario says otherwise.
func configure(node drivers.Node) (drivers.Setup, error) {
	const name = "redis.conf"
	text := fmt.Sprintf("bind %s\nport %d\ndir %q\nappendonly yes\nuser default off\nuser %s on >%s ~* &* +@all\n",
		node.Listen, node.Port(node.Number, clientPort), node.DataDir, node.User, node.Password)
	return drivers.Setup{
		Args:    []string{path.Join(node.ConfigDir, name)},
		Files:   map[string]string{name: text},
		Changed: map[string]string{"appendonly": "yes"},
	}, nil
}

func ready(ctx context.Context, server drivers.Server, _ int) (version string, err error) {
	client := connect(server)
	defer client.Close() //nolint:errcheck // nothing is in flight
	// INFO answers while the server is still loading its data, and PING does not.
	if err := client.Ping(ctx).Err(); err != nil {
		return "", err
	}
	info := client.InfoMap(ctx, "server")
	return info.Item("Server", "redis_version"), info.Err()
}
