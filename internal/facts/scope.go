package facts

// Place is where an expression stands, which decides what it can read.
type Place uint8

// The places. Each can read target, version and the facts of its scope.
const (
	AtEnd     Place = iota // observe and measure: the whole history, with the last read
	MidRun                 // await, record and a measure step: the history so far, so not fate
	OnReply                // the until of an api step: reply, and no history
	OnMessage              // the if of an on_message: the delivery's fields, and no history
	OverFacts              // a belief or a need: nothing else
)

// Scope is what an expression may name.
type Scope struct {
	Place     Place
	Consumers []string // bare and numbered names, of fetches too
	Queues    []string // declared or not
	Labels    []string // of steps
	Facts     []string // taken before it; in measure, figures too
	HasAPI    bool     // an api step may have made queues, so stored and exists take any name
}

// CompileError is a mistake in an expression.
type CompileError struct {
	Offset  int // in characters, from the start of the source
	Message string
}

func (e *CompileError) Error() string { return e.Message }
