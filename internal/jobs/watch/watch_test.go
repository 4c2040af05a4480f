package watch

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/brokerlab/brokerlab/internal/tests/testkit"
)

func write(path, text string) error {
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(text), 0o666))
}

// Each way is used three times, as a watch on the file itself would outlive only the first. A save that is
// missed leaves the test waiting.
func TestEveryWayToSaveIsSeen(t *testing.T) {
	t.Parallel()
	ways := map[string]func(path, text string) error{
		"truncate and write": write,
		"rename":             func(path, text string) error { return errors.Join(write(path+"~", text), os.Rename(path+"~", path)) },
		"delete and create":  func(path, text string) error { return errors.Join(os.Remove(path), write(path, text)) },
		"make the folders anew": func(path, text string) error {
			return errors.Join(os.RemoveAll(filepath.Dir(filepath.Dir(path))), write(path, text))
		},
	}
	for way, save := range ways {
		for _, name := range []string{"team/deep/a.yaml", "team", "link.yaml"} {
			t.Run(way+" "+name, func(t *testing.T) {
				t.Parallel()
				dir := t.TempDir()
				path := filepath.Join(dir, "team/deep/a.yaml")
				testkit.Check(t, errors.Join(write(path, ""), os.Symlink("team/deep/a.yaml", filepath.Join(dir, "link.yaml"))))
				w, err := New([]string{filepath.Join(dir, name)})
				testkit.Check(t, err)
				defer w.Close()
				for _, text := range []string{"1", "2", "3"} {
					testkit.Check(t, save(path, text))
					testkit.Check(t, w.Wait(t.Context()))
				}
			})
		}
	}
}

func TestRefreshTellsSavedFromGone(t *testing.T) {
	t.Parallel()
	a, b := filepath.Join(t.TempDir(), "a"), filepath.Join(t.TempDir(), "b")
	files := Files{}
	want := func(saved, gone []string) {
		t.Helper()
		if gotSaved, gotGone := files.Refresh([]string{a, b}); !slices.Equal(gotSaved, saved) || !slices.Equal(gotGone, gone) {
			t.Errorf("saved %v and gone %v, want %v and %v", gotSaved, gotGone, saved, gone)
		}
	}
	testkit.Check(t, errors.Join(write(a, "1"), write(b, "1")))
	want([]string{a, b}, nil)
	want(nil, nil)

	at := files[a].saved
	testkit.Check(t, errors.Join(write(a, "2"), os.Chtimes(a, at, at))) // within one tick of the file system's clock
	want([]string{a}, nil)
	testkit.Check(t, errors.Join(os.Chtimes(a, at, at.AddDate(0, 0, 1)), os.Remove(b))) // saved with the same text
	want([]string{a}, []string{b})
}
