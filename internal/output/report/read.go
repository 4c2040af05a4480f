package report

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/language/judging"
)

// maxBytes is some twenty times the whole catalogue on ten versions.
const maxBytes = 512 << 20

// Read reads a report, a shard or a baseline. Its errors name the file.
func Read(path string) (*Report, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // only read
	r, err := Decode(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return r, nil
}

// Decode reads a report with its values in normal form. It passes over fields that it does not know,
// as a later release may add some without changing the format.
func Decode(in io.Reader) (*Report, error) {
	text := transform.NewReader(in, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	data, err := io.ReadAll(io.LimitReader(text, maxBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxBytes {
		return nil, fmt.Errorf("larger than the %d MiB that a report may have", maxBytes>>20)
	}

	var r Report
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber() // a float would round a large fact
	if err = decoder.Decode(&r); err != nil {
		// A newer format may give a field another type, and the decoder may have stopped there.
		_ = json.Unmarshal(data, &struct{ Format *int }{&r.Format})
	}
	switch rest := bytes.TrimSpace(data[decoder.InputOffset():]); {
	case r.Format > Format:
		return nil, fmt.Errorf("has format %d, and this brokerlab reads format %d; use a newer brokerlab", r.Format, Format)
	case err != nil:
		return nil, explain(err, data)
	case len(rest) > 0:
		return nil, errors.New("has more text after the report's end; to join reports, use brokerlab merge")
	case r.Format != Format:
		return nil, fmt.Errorf(`not a brokerlab report: it lacks "format": %d`, Format)
	case r.Results == nil:
		return nil, errors.New(`not a brokerlab report: it lacks "results"`)
	}
	if err := r.check(); err != nil {
		return nil, err
	}
	for i := range r.Results {
		r.Results[i].normalize()
	}
	if r.Review != nil {
		for _, finding := range r.Review.Findings {
			if finding.Old != nil {
				finding.Old.normalize()
			}
		}
	}
	return &r, nil
}

func explain(err error, data []byte) error {
	line := func(offset int64) int {
		return 1 + bytes.Count(data[:min(max(offset-1, 0), int64(len(data)))], []byte("\n"))
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("not a brokerlab report: line %d is not JSON: %w", line(syntax.Offset), err)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if wrong.Field == "" {
			return fmt.Errorf("not a brokerlab report: it is a JSON %s, not an object", wrong.Value)
		}
		return fmt.Errorf("not a brokerlab report: line %d: %q cannot be a JSON %s", line(wrong.Offset), wrong.Field, wrong.Value)
	}
	switch {
	case errors.Is(err, io.EOF):
		return errors.New("is empty, not a brokerlab report")
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("is truncated: it ends on line %d, before the report does", line(int64(len(data))))
	}
	return fmt.Errorf("not a brokerlab report: %w", err)
}

var statuses = []facts.Status{facts.Observed, facts.Refused, facts.Unsupported, facts.Inconclusive, facts.Error, facts.Skipped}

// A baseline may leave the verdict out.
var verdicts = []judging.Verdict{"", judging.AsExpected, judging.Unexpected, judging.NoExpectation}

func (r *Report) check() error {
	places := make(map[string]int, len(r.Results))
	for i := range r.Results {
		result, place := &r.Results[i], i+1
		switch earlier := places[result.Anchor()]; {
		case result.Scenario == "" || result.Target == "":
			return fmt.Errorf(`result %d lacks its "scenario" or its "target"`, place)
		case !slices.Contains(statuses, result.Status):
			return fmt.Errorf("result %d has the status %q, which is none of %v", place, result.Status, statuses)
		case !slices.Contains(verdicts, result.Verdict):
			return fmt.Errorf("result %d has the verdict %q, which is none of %v", place, result.Verdict, verdicts[1:])
		case earlier != 0:
			return fmt.Errorf("results %d and %d are the same cell: %q on %q at %q", earlier, place, result.Scenario, result.Target, result.Version)
		}
		places[result.Anchor()] = place
	}
	return nil
}

func (r *Result) normalize() {
	r.fillEmpty()
	normalizeAll(r.Facts)
	normalizeAll(r.Figures)
	for _, variant := range r.Variants {
		normalizeAll(variant.Facts)
	}
	for _, ruling := range r.Beliefs {
		normalizeAll(ruling.Figures)
	}
	for i := range r.Checks {
		check := &r.Checks[i]
		check.Expected, check.Observed = facts.Normalize(check.Expected), facts.Normalize(check.Observed)
	}
}

func normalizeAll(values map[string]facts.Value) {
	for name, value := range values {
		values[name] = facts.Normalize(value)
	}
}
