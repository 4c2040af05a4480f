package teamfiles

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
)

// Claim says that an edit of a layout should mend a finding. Claims have a file of their own, as those of a large layout
// would not fit into a scenario.
type Claim struct {
	Kind        string `json:"kind"`
	Subject     string `json:"subject"`
	Alternative int    `json:"way"`
	Text        string `json:"text"`
}

// ReadClaims reads a JSON list of claims.
func ReadClaims(path string) (claims []Claim, err error) {
	opened, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	file, err := (&reader{room: maxBytes}).read(path, opened)
	if err = errors.Join(err, opened.Close()); err != nil {
		return nil, err
	}
	if err := json.Unmarshal(file.Text, &claims); err != nil {
		return nil, fmt.Errorf("%s is no list of claims: %w", path, err)
	}
	return claims, nil
}
