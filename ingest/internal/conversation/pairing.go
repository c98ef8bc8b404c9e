package conversation

// openCalls pairs results with calls, whose ids may repeat or be missing.
//
// A batch is the calls made with nothing coming in between. Of the calls that
// fit a result, the earliest of the latest batch gets it, so that a call that
// was never answered does not shift the results after it.
type openCalls struct {
	batch int
	// batches holds, for each way to ask for a call, a queue for each batch.
	batches map[callKey][][]*call
}

// callKey asks for a call. An empty tool is any tool.
type callKey struct {
	id, tool string
	anyID    bool
}

func (o *openCalls) endBatch() { o.batch++ }

func (o *openCalls) add(c *call) {
	if o.batches == nil {
		o.batches = map[callKey][][]*call{}
	}
	c.batch = o.batch
	for _, key := range []callKey{{id: c.callID, tool: c.tool}, {id: c.callID}, {anyID: true, tool: c.tool}, {anyID: true}} {
		queues := o.batches[key]
		if last := len(queues) - 1; last >= 0 && queues[last][0].batch == o.batch {
			queues[last] = append(queues[last], c)
		} else {
			o.batches[key] = append(queues, []*call{c})
		}
	}
}

// answer closes and returns the call that a result belongs to, or nil.
func (o *openCalls) answer(id, tool string) *call {
	keys := []callKey{{id: id, tool: tool}, {id: id}, {tool: tool}}
	if id == "" {
		keys = []callKey{{anyID: true, tool: tool}}
	}
	for _, key := range keys {
		if c := o.take(key); c != nil {
			return c
		}
	}
	return nil
}

func (o *openCalls) take(key callKey) *call {
	for queues := o.batches[key]; len(queues) > 0; {
		last := len(queues) - 1
		c := queues[last][0]
		if queues[last] = queues[last][1:]; len(queues[last]) == 0 {
			queues = queues[:last]
		}
		o.batches[key] = queues
		if !c.answered {
			c.answered = true
			return c
		}
	}
	return nil
}
