package scenario

import "time"

// Export reads the cell's topology, once a program has stopped adding to it.
type Export struct{ Within time.Duration }

func (Export) operation() {}

func (p *parser) export(*Step) form {
	e := Export{Within: DefaultPatience}
	return form{
		options: options{labs(opt("within", duration(time.Second, maxTime), &e.Within, "How long it waits for a first queue, and for changes to end. The default is 30s."))},
		finish:  func(*node) Operation { return e },
	}
}
