//go:build !browser

package manytargets

import "testing"

// checkPages needs the tag browser.
func checkPages(*testing.T, string, string) {}
