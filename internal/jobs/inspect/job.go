package inspect

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/base/yamlfile"
	"github.com/brokerlab/brokerlab/internal/engine/run"
	"github.com/brokerlab/brokerlab/internal/lab"
	"github.com/brokerlab/brokerlab/internal/language/teamfiles"
	"github.com/brokerlab/brokerlab/internal/output/outdir"
	"github.com/brokerlab/brokerlab/internal/output/render"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

// Job is one call of inspect.
type Job struct {
	Request   lab.Request
	Args      []string  // files and folders, or a service's command
	AfterDash bool      // they followed --, and so may be a command's, with its secrets
	Stdin     io.Reader // the file -
	As        string    // a target to convert the queues to
	FailOn    []string  // some of [GateWords]

	IsService   bool
	Target      string // of a service
	StartWithin time.Duration
}

// LeadFor has a report of this package's scenarios begin with their topology.
func LeadFor(brokers []drivers.Broker, call Call) lab.Lead {
	return lab.Lead{Tag: Tag, File: JSONFile, Of: func(r *report.Report) (*render.Lead, error) {
		if found := Of(r, brokers); found != nil {
			return found.Lead(r, call)
		}
		return nil, nil
	}}
}

// Run tries the topology and the fixes for what it finds, and prints the findings. An error that comes with an outcome
// names the finding that FailOn asked about.
func (j *Job) Run(ctx context.Context) (lab.Outcome, error) {
	sources, remarks, err := j.topology(ctx)
	if err != nil {
		return 0, err
	}
	q := j.Request
	mender := &Mender{Sources: sources, Options: Options{As: j.As, NoRestart: q.Launch.Attaching()}}
	if err := q.CheckOut(nil, append(mender.Names(), JSONFile, lab.WrittenFolder+"/"+TrialPattern)...); err != nil {
		return 0, err
	}
	written, err := q.WriteScenarios(Scenarios(sources, mender.Options))
	defer written.Remove()
	if err != nil {
		return 0, err
	}
	q.Written, q.ShowSteps, q.Leads = true, true, []lab.Lead{LeadFor(q.Brokers, Call{FailOn: j.FailOn, Remarks: remarks})}
	q.Selects = func(id, _ string) bool { return !TriesFixes(id) } // so a vhost that has gone from the files is missing
	q.More = func(soFar *report.Report, round int) ([]string, error) {
		files, err := mender.Next(Of(soFar, q.Brokers), round)
		if err != nil || len(files) == 0 {
			return nil, err
		}
		return written.Add(files)
	}
	result, err := lab.RunQuietly(ctx, q, written.Paths)
	if err != nil {
		return 0, err
	}
	found := Of(result.Report, q.Brokers)
	found.WriteText(q.Stdout, q.Full)
	for _, remark := range remarks {
		fmt.Fprintln(q.Stdout, remark)
	}
	if err := j.writeMended(mender, found); err != nil {
		return 0, err
	}
	if err := result.Gate.Review(q.Stdout, result.Report); err != nil {
		return 0, err
	}
	if q.Out == "" {
		fmt.Fprintln(q.Stderr, "For the diagram, each queue's outcomes and the evidence, add --out DIR.")
	}
	switch failed, untried := found.Gate(j.FailOn); {
	case failed != "":
		return lab.Differs, errors.New(render.Plain(failed))
	case result.Outcome == lab.Differs:
		return lab.Differs, nil
	case untried != "":
		return lab.Inconclusive, errors.New(render.Plain(untried))
	case !found.Told():
		return lab.Inconclusive, nil
	}
	return result.Outcome, nil
}

// topology returns what the files define or the service declares, and some sentences on that.
func (j *Job) topology(ctx context.Context) (sources []teamfiles.Source, remarks []string, err error) {
	if j.StartWithin < time.Second || j.StartWithin > time.Hour {
		return nil, nil, fmt.Errorf("--start-within must be from 1s to 1h, not %v", j.StartWithin)
	}
	if j.IsService {
		if err := errors.Join(j.checkKinds(), j.Request.CheckOut(nil, JSONFile)); err != nil {
			return nil, nil, err
		}
		sources, err = j.declared(ctx)
		return sources, []string{fmt.Sprintf("This is what the command had declared after a pause of %v, without your own broker's policies.", run.ExportStillness)}, err
	}
	sources, passed, err := teamfiles.ReadWithInput(j.Request.Brokers, j.Args, j.Request.Out, j.Stdin)
	if err != nil && j.AfterDash {
		_, advice := j.serviceBroker()
		return nil, nil, fmt.Errorf("what follows -- is no topology file; %w", advice)
	}
	if err := errors.Join(err, j.checkKinds(), j.checkSources(sources)); err != nil {
		return nil, nil, err
	}
	for _, sentence := range passed {
		fmt.Fprintln(j.Request.Stderr, render.Plain(sentence))
	}
	remarks = j.otherSeries(sources)
	for _, source := range sources {
		remarks = append(remarks, source.Remarks...)
	}
	slices.Sort(remarks)
	j.Request.Inputs = j.Args
	return sources, slices.Compact(remarks), nil
}

func (j *Job) checkKinds() (err error) {
	words, failOn := GateWords(), j.FailOn
	if failOn != nil && len(failOn) == 0 { // as from a variable that is not set
		return errors.New("--fail-on names no kind; leave it out to run without a gate")
	}
	for at, kind := range failOn {
		failOn[at] = strings.TrimSpace(kind)
		if !slices.Contains(words, failOn[at]) {
			err = errors.Join(err, fmt.Errorf("--fail-on: no kind of finding %.60q%s", kind, yamlfile.Choices(kind, words)))
		}
	}
	return err
}

// otherSeries has a sentence on each broker whose files came from a series that the call does not try.
func (j *Job) otherSeries(sources []teamfiles.Source) (remarks []string) {
	for _, source := range sources {
		broker := source.Broker
		from, err := semver.NewVersion(source.Version)
		if err != nil || j.Request.Launch.Attaching() {
			continue
		}
		ofSeries := func(version string) bool {
			v, err := semver.NewVersion(strings.TrimSpace(version))
			return err == nil && v.Major() == from.Major() && v.Minor() == from.Minor()
		}
		if slices.ContainsFunc(j.Request.VersionsOf(broker), ofSeries) {
			continue
		}
		offer := fmt.Sprintf("%d.%d.%d", from.Major(), from.Minor(), from.Patch())
		releases, what := broker.Definitions.Releases, "that series"
		if at := slices.IndexFunc(releases, ofSeries); at >= 0 {
			offer = releases[at]
		} else if len(releases) > 0 && report.CompareVersions(offer, releases[0]) < 0 {
			offer, what = releases[0], "the lab's oldest"
		}
		if slices.Contains(j.Request.VersionsOf(broker), offer) {
			continue
		}
		remarks = append(remarks, fmt.Sprintf("The files came from %s %d.%d, which may behave otherwise. To try %s, add --%s %s.",
			broker.Title, from.Major(), from.Minor(), what, broker.Name, offer))
	}
	return remarks
}

// checkSources refuses a flag that these files give nothing to do, and files that no server is named for.
func (j *Job) checkSources(sources []teamfiles.Source) error {
	var targets []string
	for _, broker := range j.Request.Brokers {
		if broker.Definitions != nil {
			targets = slices.AppendSeq(targets, maps.Keys(broker.Definitions.Conversions))
		}
	}
	converts := func(source teamfiles.Source) bool { return source.Broker.Definitions.Conversions[j.As] != "" }
	switch {
	case j.As != "" && !slices.Contains(targets, j.As):
		return fmt.Errorf("--as: queues cannot be converted to %.60q%s", j.As, yamlfile.Choices(j.As, targets))
	case j.As != "" && sources != nil && !slices.ContainsFunc(sources, converts):
		return fmt.Errorf("--as %s has nothing to convert in the files of %s", j.As, sources[0].Broker.Title)
	}
	for _, source := range sources {
		if j.Request.Launch.Attaching() && !j.Request.Launch.Attached(source.Broker) {
			return fmt.Errorf("with --launcher attach, the files of %s need --%s-url", source.Broker.Title, source.Broker.Name)
		}
	}
	return nil
}

// writeMended replaces what an earlier run has left in the folder of mended files.
func (j *Job) writeMended(mender *Mender, found *Inspection) error {
	if j.Request.Out == "" {
		return nil
	}
	mended, err := mender.Mended(found)
	if err != nil {
		return err
	}
	var files []outdir.File
	for _, file := range mended {
		files = append(files, outdir.Text(file.Name, file.Text))
	}
	if err := j.Request.Folder().Renew(MendedFolder, files); err != nil {
		return err
	}
	for _, file := range mended {
		if file.Words != "" {
			fmt.Fprintf(j.Request.Stdout, "%s %s.\n", render.Plain(filepath.Join(j.Request.Out, file.Name)), file.Words)
		}
	}
	return nil
}
