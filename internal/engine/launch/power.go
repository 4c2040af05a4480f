package launch

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/internal/engine/disk"
)

// powerCut stops every victim before any is killed, so that none sees another go. A victim that is down
// already loses what it had not synced all the same.
func (c *cluster) powerCut(ctx context.Context, o Order) error {
	c.harm()
	err := c.together(o.Nodes, func(n node) error {
		if !pausable(n) {
			return nil
		}
		c.update(n.number, func(n *node) { n.state = down })
		return n.send(ctx, sigPause)
	})
	if err != nil {
		return err
	}
	canaries := map[int]canary{}
	for _, number := range o.Nodes {
		if canaries[number], err = layCanary(c.disks[number-1]); err != nil {
			return fmt.Errorf("writing the canary of %s: %w", c.name(number), err)
		}
		c.disks[number-1].Freeze()
	}
	if err := c.stopNodes(ctx, o.Nodes, sigKill); err != nil {
		return err
	}
	return c.together(o.Nodes, func(n node) error {
		if err := c.disks[n.number-1].Forget(); err != nil {
			return err
		}
		return canaries[n.number].check()
	})
}

// canary is a file that the lab writes as a broker would, through the mount. Its beginning is durable, and its
// end is never synced, since a sync would make more than the canary durable.
type canary struct{ path string }

const durableWords = "This line is durable.\n"

func canaryOf(d Disk) canary { return canary{filepath.Join(d.Dir(), disk.Canary)} }

func layCanary(d Disk) (canary, error) {
	c := canaryOf(d)
	return c, c.add(rand.Text())
}

func (c canary) add(text string) error {
	file, err := os.OpenFile(c.path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}

func (c canary) check() error {
	switch text, err := os.ReadFile(c.path); {
	case err != nil:
		return fmt.Errorf("reading the canary: %w", err)
	case !strings.HasPrefix(string(text), durableWords):
		return errors.New("the cut took what was durable of the canary")
	case string(text) != durableWords:
		return errors.New("the canary, which was never synced, outlived the cut")
	}
	return nil
}

func (c *cluster) writeBack(_ context.Context, o Order) error {
	for _, number := range o.Nodes {
		c.disks[number-1].WriteBack()
	}
	return nil
}

func (c *cluster) failDisks(_ context.Context, o Order) error {
	if err := c.checkTouched(o.Nodes); err != nil { // of the fault that this one replaces
		return err
	}
	c.harm()
	for _, number := range o.Nodes {
		c.update(number, func(n *node) { n.fault, n.ailing = o.Disk, true })
		c.disks[number-1].Fail(o.Disk)
	}
	return nil
}

func (c *cluster) healDisks(numbers []int) error {
	err := c.checkTouched(numbers)
	for _, number := range numbers {
		if c.node(number).fault != disk.Sound {
			c.disks[number-1].Fail(disk.Sound)
			c.update(number, func(n *node) { n.fault = disk.Sound })
		}
	}
	return err
}

// checkTouched returns an error for a disk whose fault no call has met. What a broker kept then says nothing of that fault.
func (c *cluster) checkTouched(numbers []int) error {
	for _, number := range numbers {
		if fault := c.node(number).fault; fault != disk.Sound && c.disks[number-1].Touched() == 0 {
			return fmt.Errorf("the disk fault %s touched nothing: %s made no call that it fails", fault, c.name(number))
		}
	}
	return nil
}

func (c *cluster) corrupt(_ context.Context, o Order) error {
	c.harm()
	for _, number := range o.Nodes {
		files, err := c.disks[number-1].Corrupt([]byte(o.Content), o.Truncate)
		if err != nil {
			return err
		}
		if len(files) == 0 {
			return fmt.Errorf("it touched nothing: no file of %s holds that body", c.name(number))
		}
		for i, file := range files {
			files[i] = filepath.Base(file)
		}
		slices.Sort(files)
		c.note("The lab damaged these files of %s: %s.", c.name(number), strings.Join(files, ", "))
	}
	return nil
}
