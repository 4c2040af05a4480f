package server

import (
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kit"
)

// The lab's own accounts. No cell's name has an underscore.
const (
	systemAccount = "LAB_SYSTEM"
	probeAccount  = "LAB_PROBE"
)

const namePrefix = "node"

// Endpoint returns the URL and the credentials for a cell's account on a node; 0 is the first that is
// up. The account and its user have the cell's name. On an attached server it is the account that the
// user named. The URL holds no credentials.
func Endpoint(s drivers.Server, cell string, node int) (url string, options []nats.Option, err error) {
	if s.Attached != nil {
		return attachedEndpoint(s.Attached)
	}
	addr, err := kit.Addr(s, node, clientPort)
	if err != nil {
		return "", nil, err
	}
	return "nats://" + addr, []nats.Option{nats.UserInfo(cell, s.Password)}, nil
}

// NodeOf returns the number of the node with a server name, or 0.
func NodeOf(serverName string) int {
	number, found := strings.CutPrefix(serverName, namePrefix)
	node, err := strconv.Atoi(number)
	if !found || err != nil {
		return 0
	}
	return node
}

func nameOf(node int) string { return namePrefix + strconv.Itoa(node) }
