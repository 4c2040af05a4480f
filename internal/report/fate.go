package report

// Fate names the messages of a queue that were lost, and those that were finished twice.
type Fate struct {
	Queue      string  `json:"queue"`
	Lost       Numbers `json:"lost"`
	Duplicated Numbers `json:"duplicated"`
}

// Numbers is a set of message numbers.
type Numbers struct {
	Count  int      `json:"count"`
	Ranges [][2]int `json:"ranges,omitempty"` // the lowest runs, each from its first number to its last
}
