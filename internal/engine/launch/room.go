package launch

import (
	"cmp"
	"fmt"

	"github.com/docker/go-units"
	"github.com/shirou/gopsutil/v4/disk"
)

// leastRoom is somewhat more than the free space at which a broker begins to refuse messages by default.
const leastRoom = 64 << 20

// checkRoom returns an error if the machine's own disk is full, or has been. Once a scenario has harmed a node, a
// refusal or an alarm counts as the broker's answer to that, so only the disk itself can show that it is not.
func (c *cluster) checkRoom() error {
	var found error
	dir := c.host.folder()
	if usage, err := disk.Usage(dir); err == nil && usage.Free < leastRoom {
		found = fmt.Errorf("the machine's own disk has only %s free in %s; make room, or set TMPDIR to a folder that has some", units.BytesSize(float64(usage.Free)), dir)
	}
	for _, d := range c.disks {
		if err := d.Failure(); err != nil && found == nil {
			found = fmt.Errorf("the machine's own disk failed in %s: %w", dir, err)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.noRoom = cmp.Or(c.noRoom, found)
	return c.noRoom
}
