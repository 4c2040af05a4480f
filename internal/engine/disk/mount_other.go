//go:build !linux

package disk

import "errors"

// Check says what keeps this machine from mounting a disk, and what to do about that.
func Check(bool) error {
	return errors.New("the lab's disks work on Linux only; run it there, as in a virtual machine")
}

func (d *Disk) mount(shared bool) error { return Check(shared) }

// Close unmounts the disk.
func (d *Disk) Close() error { return nil }

// Release unmounts the disk that a program which has died left in dir, and reports whether there was one.
func Release(string) (bool, error) { return false, nil }
