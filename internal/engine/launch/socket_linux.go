package launch

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/brokerlab/brokerlab/drivers"
)

// noLocalPartition says why local nodes cannot be partitioned on this system, if they cannot.
const noLocalPartition = ""

// setDeaf has the kernel drop, in silence, all that arrives for a socket: it is told to want a time to live that
// no packet has. A parent may reach into its child's sockets for that, with no privilege.
func (s socket) setDeaf(deaf bool) error {
	least := 0
	if deaf {
		least = 255
	}
	process, err := unix.PidfdOpen(s.pid, 0)
	if err == nil {
		defer unix.Close(process) //nolint:errcheck // only read
		var fd int
		if fd, err = unix.PidfdGetfd(process, s.fd, 0); err == nil {
			err = errors.Join(unix.SetsockoptInt(fd, unix.IPPROTO_IP, unix.IP_MINTTL, least), unix.Close(fd))
		}
	}
	if err == nil || errors.Is(err, unix.ESRCH) || errors.Is(err, unix.EBADF) || errors.Is(err, unix.ENOTSOCK) { // it has gone since it was listed
		return nil
	}
	return drivers.Skipped(fmt.Sprintf("The nodes have a direct connection, which this system does not let the lab cut (%v). "+
		"That takes Linux 5.6, and in a container --cap-add SYS_PTRACE; or use --launcher docker.", err))
}
