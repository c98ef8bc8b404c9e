package assess

// SetStride shortens the steps of an assessor that is not yet running.
func (a *Assessor) SetStride(events uint64) { a.stride = events }

// SetLong makes sessions of more than some events count as long.
func (a *Assessor) SetLong(events int) { a.long = events }
