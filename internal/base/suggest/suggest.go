// Package suggest finds the word that a user probably meant.
package suggest

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Closest returns the known word nearest to a mistyped one, or "" when none is near.
// A tie goes to the first in the alphabet, so the order of known does not matter.
func Closest(word string, known []string) string {
	// Two edits cover a swap of neighbours; in a word of one or two letters they would match anything.
	letters := utf8.RuneCountInString(word)
	best, least := "", min(letters-1, max(2, letters/3))
	for _, candidate := range known {
		distance := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(candidate))
		if distance < least || distance == least && (best == "" || candidate < best) {
			best, least = candidate, distance
		}
	}
	return best
}

// Hint returns `; did you mean "x"?` for the end of an error message, or "" when no word is near.
func Hint(word string, known []string) string {
	if closest := Closest(word, known); closest != "" {
		return fmt.Sprintf("; did you mean %q?", closest)
	}
	return ""
}
