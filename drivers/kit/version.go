package kit

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
)

// VersionBy returns the Inspect of a program that prints its version when it is run with --version. The version is what
// the pattern's one group matches.
func VersionBy(pattern string) func(ctx context.Context, path string) (executable, version string, err error) {
	finder := regexp.MustCompile(pattern)
	return func(ctx context.Context, path string) (string, string, error) {
		out, err := exec.CommandContext(ctx, path, "--version").Output()
		if err != nil {
			return "", "", err
		}
		found := finder.FindSubmatch(out)
		if found == nil {
			return "", "", fmt.Errorf("%s --version gave no version: %q", path, out)
		}
		return path, string(found[1]), nil
	}
}
