package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/brokerlab/brokerlab/internal/base/suggest"
	"github.com/brokerlab/brokerlab/internal/base/yamlfile"
	"github.com/brokerlab/brokerlab/internal/jobs/decide"
	"github.com/brokerlab/brokerlab/internal/jobs/diff"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

// fileKind is what a YAML file is for.
type fileKind string

const (
	scenarioFile fileKind = "scenario"
	needsFile    fileKind = "needs"
	acceptFile   fileKind = "accept"
)

// kindKeys has the top-level keys that only one kind of file takes. The first that a file has decides.
var kindKeys = []struct {
	key  string
	kind fileKind
}{{"steps", scenarioFile}, {"needs", needsFile}, {"changes", acceptFile}, {"id", scenarioFile}, {"context", needsFile}}

// kindOf allows for a misspelt key, so that the mistake is told in the words of the right kind of file.
func kindOf(root *yamlfile.Node) fileKind {
	if !root.IsMap() {
		return scenarioFile
	}
	var keys []string
	for _, entry := range root.Entries() {
		keys = append(keys, entry.Name())
	}
	for _, sign := range kindKeys {
		if slices.Contains(keys, sign.key) {
			return sign.kind
		}
	}
	for _, sign := range kindKeys {
		if suggest.Closest(sign.key, keys) != "" {
			return sign.kind
		}
	}
	return scenarioFile
}

func (a *app) validateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "validate FILE|DIR ...",
		Short: "Check scenarios, needs files and accept files, with no broker",
		Long: `Check scenarios, needs files and accept files, with no broker. Each is known by its top-level keys.
A needs file is checked against the catalogue and the scenarios named in the same call.`,
		Args: needs(cobra.MinimumNArgs(1)),
		RunE: func(cmd *cobra.Command, names []string) error { return a.validate(cmd.OutOrStdout(), names) },
	}
	a.completeSelection(cmd)
	return cmd
}

func (a *app) validate(out io.Writer, names []string) error {
	library, err := scenario.NewLibrary(a.brokers)
	if err != nil {
		return err
	}
	ids, paths, err := library.Expand(names)
	mistakes := []error{err}

	texts, files := map[string][]byte{}, map[fileKind][]string{} // each file is read once, as it may be a pipe
	for _, path := range paths {
		text, err := yamlfile.ReadFile(path)
		if err != nil {
			mistakes = append(mistakes, errors.New(yamlfile.Printable(err.Error())))
			continue
		}
		kind := kindOf(yamlfile.Parse(path, text).Root)
		texts[path], files[kind] = text, append(files[kind], path)
	}
	library = library.WithTexts(texts)

	var scenarios []*scenario.Scenario
	if named := slices.Concat(ids, files[scenarioFile]); len(named) > 0 {
		scenarios, err = library.Select(scenario.Selection{Names: named})
		mistakes = append(mistakes, err)
	}
	if len(files[needsFile]) > 0 {
		known, err := a.vocabularyOf(library, files[scenarioFile], texts)
		if err != nil {
			return err
		}
		for _, path := range files[needsFile] {
			_, err := decide.CheckNeeds(path, texts[path], known)
			mistakes = append(mistakes, err)
		}
	}
	for _, path := range files[acceptFile] {
		mistakes = append(mistakes, diff.CheckAccept(path, texts[path]))
	}
	if err := errors.Join(mistakes...); err != nil {
		return err
	}

	for _, s := range scenarios {
		fmt.Fprintf(out, "ok  %s  %s\n", s.ID, yamlfile.Printable(s.Path))
	}
	for _, kind := range []fileKind{needsFile, acceptFile} {
		for _, path := range files[kind] {
			fmt.Fprintf(out, "ok  (%s)  %s\n", kind, yamlfile.Printable(path))
		}
	}
	return nil
}

// vocabularyOf has the facts of the catalogue and of some scenario files. Of a file with a mistake it has
// the id alone, so that the needs which name it are not blamed too.
func (a *app) vocabularyOf(library *scenario.Library, paths []string, texts map[string][]byte) (decide.Vocabulary, error) {
	all, err := library.Select(scenario.Selection{All: true})
	if err != nil {
		return decide.Vocabulary{}, err
	}
	var faulty []string
	for _, path := range paths {
		own, err := library.Select(scenario.Selection{Names: []string{path}})
		if all = append(all, own...); err != nil {
			faulty = append(faulty, yamlfile.Parse(path, texts[path]).Root.Get("id").Text())
		}
	}
	known := decide.NewVocabulary(&report.Report{}, all, a.brokers)
	for _, id := range faulty {
		known.Facts[id] = nil
	}
	return known, nil
}
