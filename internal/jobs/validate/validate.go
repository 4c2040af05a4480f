// Package validate checks scenarios, needs files and accept files, with no broker.
package validate

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/base/yamlfile"
	"github.com/brokerlab/brokerlab/internal/jobs/decide"
	"github.com/brokerlab/brokerlab/internal/jobs/diff"
	"github.com/brokerlab/brokerlab/internal/language/catalogue"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

// Run checks the files and folders with these names. It prints a line for each file if none has a mistake.
func Run(out io.Writer, brokers []drivers.Broker, names []string) error {
	library, err := catalogue.Open(brokers)
	if err != nil {
		return err
	}
	ids, paths, err := library.Expand(names)
	mistakes := []error{err}

	texts, files := map[string][]byte{}, map[yamlfile.Kind][]string{} // each file is read once, as it may be a pipe
	for _, path := range paths {
		text, err := yamlfile.ReadFile(path)
		if err != nil {
			mistakes = append(mistakes, errors.New(yamlfile.Printable(err.Error())))
			continue
		}
		kind := yamlfile.KindOf(path, text)
		texts[path], files[kind] = text, append(files[kind], path)
	}
	library = library.WithTexts(texts)

	var scenarios []*scenario.Scenario
	if named := slices.Concat(ids, files[yamlfile.Scenario]); len(named) > 0 {
		scenarios, err = library.Select(catalogue.Selection{Names: named})
		mistakes = append(mistakes, err)
	}
	if len(files[yamlfile.Needs]) > 0 {
		known, err := vocabularyOf(brokers, library, files[yamlfile.Scenario], texts)
		if err != nil {
			return err
		}
		for _, path := range files[yamlfile.Needs] {
			_, err := decide.CheckNeeds(path, texts[path], known)
			mistakes = append(mistakes, err)
		}
	}
	for _, path := range files[yamlfile.Accept] {
		mistakes = append(mistakes, diff.CheckAccept(path, texts[path]))
	}
	if err := errors.Join(mistakes...); err != nil {
		return err
	}

	for _, s := range scenarios {
		fmt.Fprintf(out, "ok  %s  %s\n", s.ID, yamlfile.Printable(s.Path))
	}
	for _, kind := range []yamlfile.Kind{yamlfile.Needs, yamlfile.Accept} {
		for _, path := range files[kind] {
			fmt.Fprintf(out, "ok  (%s)  %s\n", kind, yamlfile.Printable(path))
		}
	}
	return nil
}

// vocabularyOf has the facts of the catalogue and of some scenario files. Of a file with a mistake it has
// the id alone, so that the needs which name it are not blamed too.
func vocabularyOf(brokers []drivers.Broker, library *catalogue.Library, paths []string, texts map[string][]byte) (decide.Vocabulary, error) {
	all, err := library.Select(catalogue.Selection{All: true})
	if err != nil {
		return decide.Vocabulary{}, err
	}
	var faulty []string
	for _, path := range paths {
		own, err := library.Select(catalogue.Selection{Names: []string{path}})
		all = append(all, own...)
		if err != nil {
			faulty = append(faulty, yamlfile.Parse(path, texts[path]).Root.Get("id").Text())
		}
	}
	known := decide.NewVocabulary(&report.Report{}, all, brokers)
	for _, id := range faulty {
		known.Facts[id] = nil
	}
	return known, nil
}
