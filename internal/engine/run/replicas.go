package run

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/drivers"
)

// position is the place of a message in a queue.
type position struct {
	shard  int // or None
	offset int64
}

func (p position) String() string {
	if p.shard == drivers.None {
		return fmt.Sprint(p.offset)
	}
	return fmt.Sprintf("%d of shard %d", p.offset, p.shard)
}

// replicaEntry is what one replica holds at an offset.
type replicaEntry struct {
	n    int
	body uint32 // a checksum
}

// compareReplicas counts the offsets at which the copies of a queue differ, and notes the first.
func (t *cellRun) compareReplicas(ctx context.Context, queue string) (int64, error) {
	copies := map[int]map[position]replicaEntry{}
	nodes, err := t.extras.ReadReplicas(ctx, queue, func(node int, d drivers.Delivery) {
		if copies[node] == nil {
			copies[node] = map[position]replicaEntry{}
		}
		copies[node][position{d.Shard, d.Offset}] = replicaEntry{d.N, crc32.ChecksumIEEE(d.Body)}
	})
	if err != nil {
		return 0, err
	}
	if len(nodes) < 2 {
		return 0, drivers.Skipped("Fewer than two of its replicas are up.")
	}
	slices.Sort(nodes)
	differing := differingOffsets(nodes, copies)
	if len(differing) > 0 {
		var holdings []string
		for _, node := range nodes {
			what := "nothing"
			if entry, has := copies[node][differing[0]]; has {
				what = fmt.Sprint("message ", entry.n)
			}
			holdings = append(holdings, fmt.Sprintf("node %d had %s (of %d in all)", node, what, len(copies[node])))
		}
		t.evidence.Note(fmt.Sprintf("At one reading, the replicas of %s differed at %d of their offsets. At the first, %v, %s.",
			queue, len(differing), differing[0], strings.Join(holdings, ", ")))
	}
	return int64(len(differing)), nil
}

// differingOffsets lists, in order, the offsets that some node lacks or has another message at.
func differingOffsets(nodes []int, copies map[int]map[position]replicaEntry) []position {
	differing := map[position]bool{}
	for i, node := range nodes {
		next := copies[nodes[(i+1)%len(nodes)]]
		for offset, entry := range copies[node] {
			if other, has := next[offset]; !has || other != entry {
				differing[offset] = true
			}
		}
	}
	return slices.SortedFunc(maps.Keys(differing), func(a, b position) int {
		return cmp.Or(cmp.Compare(a.shard, b.shard), cmp.Compare(a.offset, b.offset))
	})
}
