package main

import (
	"context"
	"fmt"
	"path"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kit"
)

const clientPort = "client"

func recipe() drivers.Recipe {
	return drivers.Recipe{
		Program:   drivers.Program{Command: "redis-server", Inspect: kit.VersionBy(`v=(\S+)`), Conda: "redis-server"},
		Ports:     map[string]int{clientPort: 6379},
		Configure: configure,
		Ready:     ready,
	}
}

// configure turns the append-only file on, since queues are durable unless a scenario says otherwise.
//
// The default user cannot log in, but keeps its rights. Redis 7.2 replays that file's transactions as that user, and
// otherwise drops them: a group then forgets each read of several entries (redis issue 14541).
func configure(node drivers.Node) (drivers.Setup, error) {
	const name = "redis.conf"
	text := fmt.Sprintf("bind %s\nport %d\ndir %q\nappendonly yes\nuser default off ~* +@all\nuser %s on >%s ~* &* +@all\n",
		node.Listen, node.Port(node.Number, clientPort), node.DataDir, node.User, node.Password)
	return drivers.Setup{
		Args:    []string{path.Join(node.ConfigDir, name)},
		Files:   map[string]string{name: text},
		Changed: map[string]string{"appendonly": "yes"},
	}, nil
}

func ready(ctx context.Context, server drivers.Server, _ int) (version string, err error) {
	client, hangUp, err := connect(ctx, ctx, server)
	if err != nil {
		return "", err
	}
	defer hangUp()
	info := client.InfoMap(ctx, "server")
	return info.Item("Server", "redis_version"), info.Err()
}
