package words

// Outcome is what became of an operation, under the name that metrics and Grafana give it.
type Outcome string

// The outcomes.
const (
	Executed Outcome = "executed"
	Blocked  Outcome = "blocked"
	// Unknown means that a record which cannot be read may have been its only execution.
	Unknown     Outcome = "unknown"
	NoExecution Outcome = "no_execution"
)

// OutcomeOf decides an outcome from a verdict's Executed, Blocked and OutcomeUnknown.
func OutcomeOf(executed, blocked, unknown bool) Outcome {
	switch {
	case executed:
		return Executed
	case blocked:
		return Blocked
	case unknown:
		return Unknown
	}
	return NoExecution
}

// Phrase returns the outcome as people read it.
func (o Outcome) Phrase() string {
	switch o {
	case Unknown:
		return "may have been executed"
	case NoExecution:
		return "no execution on record"
	}
	return string(o)
}
