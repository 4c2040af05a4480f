package outdir

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/natefinch/atomic"
)

// WriteSingle writes a file that lives among a team's sources, and so leaves no lock and no hashes beside it. If
// there is a file already, whyNot says by its content why it is not an earlier one of this kind, or returns "".
func WriteSingle(path string, text io.Reader, inputs []string, whyNot func() string) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if err := mayReplace(path, inputs, func() (string, error) { return whyNot(), nil }); err != nil {
		return err
	}
	_, missing := os.Stat(path)
	err := os.MkdirAll(filepath.Dir(path), 0o777)
	if err == nil {
		err = atomic.WriteFile(path, text)
	}
	if err == nil && missing != nil {
		err = os.Chmod(path, 0o644) // it began as a private temporary file
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}
