package jsonfile

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/brokerlab/brokerlab/drivers/topology"
)

// A value takes far more room in memory than in a file. Real exports reach the limit on bytes before these.
const (
	maxValues = 4_000_000
	maxDepth  = 32
)

// CheckSize refuses files that hold too much to be decoded. It builds nothing, and stops at the limit.
func CheckSize(files []topology.File) error {
	values := 0
	for _, file := range files {
		for i, depth := 0, 0; i < len(file.Text); i++ {
			switch file.Text[i] {
			case '"':
				i = endOfString(file.Text, i) - 1
			case '{', '[':
				values++
				depth++
			case '}', ']':
				depth--
			case ',':
				values++
			}
			if values > maxValues {
				return fmt.Errorf("%s: the files hold more than the limit of %d JSON values", file.Path, maxValues)
			}
			if depth > maxDepth {
				return fmt.Errorf("%s: this is nested deeper than the limit of %d", place(file, file.Text, int64(i)), maxDepth)
			}
		}
	}
	return nil
}

// Each is decoded from a list by being called with one item after another, so that items can be counted before any is
// kept. Its error ends the decoding. Of any other value it is told nothing.
type Each func(item json.RawMessage) error

// UnmarshalJSON visits the items.
func (visit *Each) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	if opening, err := decoder.Token(); opening != json.Delim('[') {
		return err
	}
	for decoder.More() {
		var item json.RawMessage
		if err := decoder.Decode(&item); err != nil {
			return err
		}
		if err := (*visit)(item); err != nil {
			return err
		}
	}
	return nil
}
