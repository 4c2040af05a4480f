package scenario

import (
	_ "embed" // for the starter
	"fmt"
	"strings"
)

//go:embed starter.yaml
var starter string

// Starter returns a commented scenario that runs as it is.
func Starter(id string) (string, error) {
	if !idPattern.MatchString(id) {
		return "", fmt.Errorf("%q will not do as an id; use %s", id, idRule)
	}
	return strings.Replace(starter, "STARTER", id, 1), nil
}
