// Package lists has what package slices lacks.
package lists

import "slices"

// Including appends those of the items that the list lacks, and keeps their order.
func Including[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
