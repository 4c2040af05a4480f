package disk

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/brokerlab/brokerlab/internal/tests/testkit"
)

var seeds = flag.Uint64("seeds", 15, "how many seeds the disk is set beside its model for")

// modelFile keeps two whole copies, where the disk keeps an undo log.
type modelFile struct {
	now, durable []byte
	replaced     bool // the next sync of anything makes it durable
}

func (f *modelFile) resize(size int) {
	f.now = append(f.now[:min(size, len(f.now))], make([]byte, max(0, size-len(f.now)))...)
}

func (f *modelFile) write(data []byte, at int) {
	f.resize(max(len(f.now), at+len(data)))
	copy(f.now[at:], data)
}

func (f *modelFile) keep() { f.durable, f.replaced = slices.Clone(f.now), false }

// game does the same random things to a disk and to the model.
type game struct {
	folder
	disk   *Disk
	random *rand.Rand
	files  map[string]*modelFile
	dirty  map[*modelFile]bool
}

func (g *game) name() string { return string(rune('a' + g.random.IntN(4))) }

// size favours the edges of pages.
func (g *game) size() int {
	if g.random.IntN(2) == 0 {
		return 1 + g.random.IntN(3*pageSize)
	}
	return (1+g.random.IntN(3))*pageSize + g.random.IntN(3) - 1
}

func (g *game) data() []byte {
	data := make([]byte, g.size())
	for i := range data {
		data[i] = byte(1 + g.random.IntN(255))
	}
	return data
}

func (g *game) synced(file *modelFile) {
	for _, other := range g.files {
		if other == file || other.replaced {
			other.keep()
			delete(g.dirty, other)
		}
	}
}

// moves each get a file that exists.
var moves = []struct {
	name string
	play func(g *game, name string, file *modelFile)
}{
	{"write", func(g *game, name string, file *modelFile) {
		data, at := g.data(), g.size()-1
		g.write(name, 0, data, at)
		file.write(data, at)
		g.dirty[file] = true
	}},
	{"append", func(g *game, name string, file *modelFile) {
		data := g.data()
		g.with(name, os.O_WRONLY|os.O_APPEND, func(f *os.File) error { _, err := f.Write(data); return err })
		file.write(data, len(file.now))
		g.dirty[file] = true
	}},
	{"write through", func(g *game, name string, file *modelFile) {
		data := g.data()
		g.write(name, []int{unix.O_SYNC, unix.O_DSYNC}[g.random.IntN(2)], data, 0)
		file.write(data, 0)
		g.synced(file)
	}},
	{"write through memory", func(g *game, name string, file *modelFile) {
		if data := g.data(); len(data) <= len(file.now) {
			g.writeMapped(name, data)
			file.write(data, 0)
			g.synced(file)
		}
	}},
	{"truncate", func(g *game, name string, file *modelFile) {
		size := g.size()
		testkit.Check(g.t, os.Truncate(g.path(name), int64(size)))
		file.resize(size)
		g.dirty[file] = true
	}},
	{"allocate", func(g *game, name string, file *modelFile) {
		size := g.size()
		g.with(name, os.O_WRONLY, func(f *os.File) error { return unix.Fallocate(int(f.Fd()), 0, 0, int64(size)) })
		file.resize(max(size, len(file.now)))
		g.dirty[file] = true
	}},
	{"rewrite", func(g *game, name string, file *modelFile) {
		file.now, file.replaced, g.dirty[file] = g.data(), true, true
		g.write(name, os.O_TRUNC, file.now, 0)
	}},
	{"rewrite across a sync", func(g *game, name string, file *modelFile) {
		data := g.data()
		g.with(name, os.O_WRONLY|os.O_TRUNC, func(f *os.File) error {
			g.syncFolder()
			return writing(data, 0)(f)
		})
		file.now = nil
		g.synced(file)
		file.now, file.replaced, g.dirty[file] = data, true, true
	}},
	{"fsync", func(g *game, name string, file *modelFile) {
		g.sync(name)
		g.synced(file)
	}},
	{"fdatasync", func(g *game, name string, file *modelFile) {
		g.with(name, os.O_WRONLY, func(f *os.File) error { return unix.Fdatasync(int(f.Fd())) })
		g.synced(file)
	}},
	{"sync the folder", func(g *game, _ string, _ *modelFile) {
		g.syncFolder()
		g.synced(nil)
	}},
	{"rename", func(g *game, name string, file *modelFile) {
		to := g.name()
		testkit.Check(g.t, unix.Rename(g.path(name), g.path(to)))
		if old := g.files[to]; old != nil && old != file && g.dirty[file] {
			file.durable, file.replaced = old.durable, true
		}
		delete(g.files, name)
		g.files[to] = file
	}},
	{"remove", func(g *game, name string, _ *modelFile) {
		testkit.Check(g.t, os.Remove(g.path(name)))
		delete(g.files, name)
	}},
	{"write back", func(g *game, _ string, _ *modelFile) {
		g.disk.WriteBack()
		for _, file := range g.files {
			file.keep()
		}
		clear(g.dirty)
	}},
	{"cut", func(g *game, _ string, _ *modelFile) {
		g.disk.Freeze()
		testkit.Check(g.t, g.disk.Forget())
		for _, file := range g.files {
			file.now, file.replaced = slices.Clone(file.durable), false
		}
		clear(g.dirty)
	}},
}

func TestTheDiskAgreesWithAPlainModel(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			d := mounted(t)
			g := &game{folder{t, d.Dir()}, d, rand.New(rand.NewPCG(seed, 0)), map[string]*modelFile{}, map[*modelFile]bool{}}
			var played []string
			for range 120 {
				name, move := g.name(), moves[g.random.IntN(len(moves))]
				if g.files[name] == nil {
					g.write(name, 0, nil, 0)
					g.files[name] = &modelFile{}
				}
				move.play(g, name, g.files[name])
				played = append(played, move.name+" "+name)
				for name, file := range g.files {
					if got := g.read(name); !bytes.Equal(got, file.now) {
						t.Fatalf("%s differs, with %d bytes for the model's %d, after: %s", name, len(got), len(file.now), strings.Join(played, ", "))
					}
				}
			}
		})
	}
}
