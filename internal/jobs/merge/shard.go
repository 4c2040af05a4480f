// Package merge splits a run into shards, and puts shards and repeats back together.
package merge

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/brokerlab/brokerlab/internal/output/report"
)

// maxShards is far more workers than a CI system gives one job.
const maxShards = 1000

// ParseShard reads I/N. The shard's plan is for [Assign] to fill in.
func ParseShard(text string) (report.Shard, error) {
	first, second, _ := strings.Cut(text, "/")
	index, indexErr := strconv.Atoi(first)
	of, ofErr := strconv.Atoi(second)
	switch {
	case indexErr != nil || ofErr != nil:
		return report.Shard{}, fmt.Errorf("--shard %q: want I/N, such as 1/3 for the first of three", text)
	case of < 1 || of > maxShards:
		return report.Shard{}, fmt.Errorf("--shard %s: a run has from 1 to %d shards", text, maxShards)
	case index < 1 || index > of:
		return report.Shard{}, fmt.Errorf("--shard %s: shards are numbered from 1 to %d", text, of)
	}
	return report.Shard{Index: index, Of: of}, nil
}

// Cell is what sharding needs to know of a planned cell.
type Cell struct {
	Scenario, Hash          string
	Broker, Version, Target string
	Weight                  int // its cost beside that of a plain cell; 0 counts as 1
}

// Assign returns the cells of one shard, in the order given, and the shard with its plan filled in. The
// split does not depend on that order. A shard is empty when there is too little to go round.
//
// Cells are lined up by broker and version, and the line is cut into stretches of equal weight, so that
// N shards boot at most N-1 more shared brokers than one run would. A scenario's cells on one broker
// version stay together, since they may share a cluster.
func Assign[T any](shard report.Shard, cells []T, describe func(T) Cell) ([]T, report.Shard) {
	line := make([]Cell, len(cells))
	weights, total := map[unit]int{}, 0
	for i, cell := range cells {
		line[i] = describe(cell)
		weight := max(line[i].Weight, 1)
		weights[line[i].unit()] += weight
		total += weight
	}
	slices.SortFunc(line, func(a, b Cell) int {
		return cmp.Or(cmp.Compare(a.Broker, b.Broker), cmp.Compare(a.Version, b.Version),
			cmp.Compare(a.Scenario, b.Scenario), cmp.Compare(a.Target, b.Target))
	})

	plan := sha256.New()
	owners, before := map[unit]int{}, 0
	for _, cell := range line {
		fmt.Fprintf(plan, "%q %q %q %q %d\n", cell.Scenario, cell.Hash, cell.Target, cell.Version, cell.Weight)
		if u := cell.unit(); owners[u] == 0 {
			owners[u] = 1 + (2*before+weights[u])*shard.Of/(2*total) // the stretch that holds its middle
			before += weights[u]
		}
	}
	shard.Plan = fmt.Sprintf("%x", plan.Sum(nil)[:8])
	return slices.DeleteFunc(slices.Clone(cells), func(cell T) bool { return owners[describe(cell).unit()] != shard.Index }), shard
}

type unit struct{ broker, version, scenario string }

func (c Cell) unit() unit { return unit{c.Broker, c.Version, c.Scenario} }
