package launch

import (
	"context"
	"net"
	"strconv"

	psnet "github.com/shirou/gopsutil/v4/net"
)

// socket is one end of a TCP connection, or a listener, in a node's process.
type socket struct {
	node, pid, fd int
	local, remote string
}

// sockets lists those of every node that has a process. It needs the lock.
func (r *relay) sockets(ctx context.Context) (all []socket) {
	text := func(a psnet.Addr) string { return net.JoinHostPort(a.IP, strconv.Itoa(int(a.Port))) }
	for node, p := range r.nodes {
		select {
		case <-p.done:
			continue // its number may be another's by now
		default:
		}
		pid := p.cmd.Process.Pid
		found, _ := psnet.ConnectionsPidWithoutUidsWithContext(ctx, "tcp4", int32(pid)) // it fails for a process that is ending
		for _, c := range found {
			all = append(all, socket{node, pid, int(c.Fd), text(c.Laddr), text(c.Raddr)})
		}
	}
	return all
}
