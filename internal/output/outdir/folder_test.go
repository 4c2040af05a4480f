package outdir

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/brokerlab/brokerlab/internal/tests/testkit"
)

// folderWith has files that were all saved an hour ago.
func folderWith(t *testing.T, files map[string]string) Folder {
	f, then := Folder{Dir: t.TempDir()}, time.Now().Add(-time.Hour)
	for name, text := range files {
		save(t, f, name, text)
		testkit.Check(t, os.Chtimes(f.path(name), then, then))
	}
	return f
}

func save(t *testing.T, f Folder, name, text string) {
	testkit.Check(t, os.MkdirAll(filepath.Dir(f.path(name)), 0o777))
	testkit.Check(t, os.WriteFile(f.path(name), []byte(text), 0o666))
}

func wantFiles(t *testing.T, f Folder, want map[string]string) {
	t.Helper()
	got := map[string]string{}
	testkit.Check(t, fs.WalkDir(os.DirFS(f.Dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && name != lockFile && name != sumsFile {
			got[name] = string(testkit.Must(os.ReadFile(f.path(name)))(t))
		}
		return err
	}))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func wantRefusal(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want a refusal with %q", err, words)
	}
}

func TestScenariosWithoutHashesAreRenewedUnlessEdited(t *testing.T) {
	f := folderWith(t, map[string]string{
		scenarioList: "a.yaml\nb.yaml\nc.yaml\n", "scenarios/a.yaml": "a", "scenarios/b.yaml": "b", "scenarios/c.yaml": "c", "scenarios/d.yaml": "mine",
	})
	save(t, f, "scenarios/c.yaml", "edited")
	wantRefusal(t, f.Renew("scenarios", []File{Text("scenarios/c.yaml", []byte("new"))}), isEdited)
	testkit.Check(t, f.Renew("scenarios", []File{Text("scenarios/a.yaml", []byte("new"))}))
	wantFiles(t, f, map[string]string{"scenarios/a.yaml": "new", "scenarios/c.yaml": "edited", "scenarios/d.yaml": "mine"})
}

func TestARecordWithoutAHashIsRenewedUnlessEdited(t *testing.T) {
	record := "---\nstatus: proposed\n---\n\n" + Undecided + "\n"
	f := folderWith(t, map[string]string{"decision.md": record, "decision.json": "{\n  \"format\": 1,\n  \"title\": \"A\",\n  \"needs\": []\n}\n"})
	testkit.Check(t, f.Check("decision.md", "decision.json"))
	save(t, f, "decision.md", record+"Ask Accounts.\n")
	wantRefusal(t, f.Check("decision.md"), isEdited)
	wantRefusal(t, folderWith(t, map[string]string{"decision.md": record}).Check("decision.md"), isForeign)
}

func TestARunKilledBeforeItsRenameLeavesAFolderThatIsRenewed(t *testing.T) {
	f := folderWith(t, nil)
	testkit.Check(t, f.Write(Text("a", []byte("first"))))
	testkit.Check(t, f.Write(Text("a", []byte("second"))))
	save(t, f, "a", "first")
	testkit.Check(t, f.Write(Text("a", []byte("third"))))
	wantFiles(t, f, map[string]string{"a": "third"})
}

func TestALinkIsTheUsers(t *testing.T) {
	f := folderWith(t, nil)
	testkit.Check(t, f.Write(Text("a", []byte("first"))))
	testkit.Check(t, os.Rename(f.path("a"), f.path("b")))
	testkit.Check(t, os.Symlink("b", f.path("a")))
	wantRefusal(t, f.Write(Text("a", []byte("first"))), "is a link")
}

func TestInputsInASubfolderStay(t *testing.T) {
	f := folderWith(t, nil)
	testkit.Check(t, f.Write(Text("scenarios/a", []byte("first"))))
	for _, input := range []string{"scenarios", "scenarios/a"} {
		f.Inputs = []string{f.path(input)}
		wantRefusal(t, f.Write(Text("scenarios/a", []byte("second"))), isInput)
		testkit.Check(t, f.Renew("scenarios", nil))
		wantFiles(t, f, map[string]string{"scenarios/a": "first"})
	}
}

func TestDiscardLeavesOnlyWhatIsTheUsers(t *testing.T) {
	f := folderWith(t, map[string]string{"notes": "mine"})
	own := []File{Text("a", []byte("a")), Text("histories/b", []byte("b"))}
	testkit.Check(t, f.Write(own...))
	testkit.Check(t, f.Discard())
	wantFiles(t, f, map[string]string{"notes": "mine"})

	testkit.Check(t, os.Remove(f.path("notes")))
	testkit.Check(t, f.Write(own...))
	testkit.Check(t, f.Discard())
	if _, err := os.Stat(f.Dir); err == nil {
		t.Error("the empty folder is still there")
	}
}
