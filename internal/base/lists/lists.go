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

// Common returns the items of a list that the other has too.
func Common[T comparable](list, other []T) []T {
	return slices.DeleteFunc(slices.Clone(list), func(item T) bool { return !slices.Contains(other, item) })
}

// Without returns the items of a list that the other lacks.
func Without[T comparable](list, other []T) []T {
	return slices.DeleteFunc(slices.Clone(list), func(item T) bool { return slices.Contains(other, item) })
}
