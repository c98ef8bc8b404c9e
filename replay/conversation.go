package replay

import (
	"cmp"
	"slices"

	"github.com/backtrail/backtrail/schema"
)

// Turn is one entry of a session read as a conversation. A call's turn stands
// for all its actions, executions and refusals.
type Turn struct {
	// Step is the index in the session's steps of the event that the turn shows.
	Step int `json:"step"`
	// Type is "person", "agent", "call", "result", "system", "context",
	// "summary", "task" or "report", and "event" for any other step.
	Type string `json:"type"`
	// AgentID is set for a turn of a subagent.
	AgentID Optional `json:"agent_id"`
	// Text is the start of what was said or returned, or a call's main argument.
	Text string `json:"text"`
	// Status is that of a call's last attempt.
	Status Optional `json:"status"`
	// Refusal is set for a call that was refused.
	Refusal *Refusal `json:"refusal"`
	// Merged holds the indexes of the other steps that the turn stands for.
	Merged []int `json:"merged"`
}

// maxTurnText is the number of characters to which a turn's text is cut.
const maxTurnText = 600

// turnTypes gives the type of a node by its kind and its source_id.
var turnTypes = map[[2]string]string{
	{"source", "user_message"}: "person", {"source", "system_prompt"}: "system", {"source", "context"}: "context",
	{"message", "summary"}: "summary", {"message", "task"}: "task", {"message", "report"}: "report",
}

func turnType(n *schema.Provenance) string {
	name := turnTypes[[2]string{string(n.Kind), n.SourceID}]
	switch {
	case n.Kind == schema.KindPlan:
		return "agent"
	case name == "" || name == "person" && n.TrustClass != schema.TrustAuthenticatedUser:
		return "event"
	}
	return name
}

// call gathers the steps of one operation, as indexes.
type call struct {
	actions, results, others []int
	executions               []entry[schema.Execution]
	refusals                 []entry[schema.Refusal]
}

// conversation returns the turns of a session that came from an agent's log or transcript, and else none.
// A result follows its call. Each step is in exactly one turn.
func conversation(steps []Step) []Turn {
	turns := []Turn{}
	if !slices.ContainsFunc(steps, isConversational) {
		return turns
	}
	order := make([]int, len(steps))
	for i := range order {
		order[i] = i
	}
	// Of the lines of a log that share a time, the earlier was stored first.
	slices.SortStableFunc(order, func(a, b int) int {
		return cmp.Or(steps[a].Time.Compare(steps[b].Time), cmp.Compare(steps[a].Position, steps[b].Position))
	})
	calls := callsOf(steps, order)
	for _, i := range order {
		if c := calls[i]; c == nil {
			turns = append(turns, turnOf(steps, i))
		} else if i == c.actions[0] {
			turns = append(turns, c.turns(steps)...)
		}
	}
	return turns
}

func isConversational(step Step) bool {
	n, ok := step.Record.Event.(*schema.Provenance)
	return ok && (turnType(n) == "person" || turnType(n) == "system" || n.AgentFields().Converter != "")
}

// callsOf gives each step the call that it is part of, or nil.
func callsOf(steps []Step, order []int) []*call {
	calls, byOperation, byAction := make([]*call, len(steps)), map[Optional]*call{}, map[string]*call{}
	for _, i := range order {
		if step := steps[i]; step.Node != nil && step.Node.Kind == schema.KindAction && step.OperationID != "" {
			c := cmp.Or(byOperation[step.OperationID], &call{})
			c.actions, calls[i], byOperation[step.OperationID], byAction[step.ID] = append(c.actions, i), c, c, c
		}
	}
	for i, step := range steps {
		c := byOperation[step.OperationID]
		switch e := step.Record.Event.(type) {
		case *schema.Provenance:
			if e.Kind == schema.KindSource && len(e.DerivedFrom) == 1 && turnType(e) == "event" {
				if c = byAction[e.DerivedFrom[0]]; c != nil {
					c.results, calls[i] = append(c.results, i), c
				}
			}
		case *schema.Execution:
			if c != nil {
				c.executions = append(c.executions, entry[schema.Execution]{step.Record, e})
				c.others, calls[i] = append(c.others, i), c
			}
		case *schema.Refusal:
			if c != nil {
				c.refusals = append(c.refusals, entry[schema.Refusal]{step.Record, e})
				c.others, calls[i] = append(c.others, i), c
			}
		}
	}
	// The action that has the operation's id is the log's, and is shown.
	for id, c := range byOperation {
		if at := slices.IndexFunc(c.actions, func(i int) bool { return steps[i].ID == string(id) }); at > 0 {
			c.actions[0], c.actions[at] = c.actions[at], c.actions[0]
		}
	}
	return calls
}

func turnOf(steps []Step, i int) Turn {
	common := steps[i].Record.Event.Common()
	turn := Turn{Step: i, Type: "event", AgentID: Optional(common.AgentFields().AgentID), Merged: []int{}}
	if n, ok := steps[i].Record.Event.(*schema.Provenance); ok {
		turn.Type, turn.Text = turnType(n), headOf(n.Content, maxTurnText)
	}
	return turn
}

// turns returns the call's turn, and one for each result of the action that is
// shown. The results of its other actions are the same result, come by another way.
func (c *call) turns(steps []Step) []Turn {
	turn := turnOf(steps, c.actions[0])
	turn.Type, turn.Text, turn.Refusal = "call", "", refusalOf(c.refusals)
	turn.Merged = append(append(turn.Merged, c.actions[1:]...), c.others...)
	if attempts := attemptsOf(c.executions); len(attempts) > 0 {
		turn.Status = Optional(attempts[len(attempts)-1].execution.Status)
	}
	byAction := map[string][]int{}
	for _, i := range c.results {
		parent := steps[i].Record.Event.(*schema.Provenance).DerivedFrom[0]
		byAction[parent] = append(byAction[parent], i)
	}
	var results []Turn
	for _, action := range c.actions {
		if turn.Text == "" {
			turn.Text = mainArgument(steps[action].Record.Event.Common().Content)
		}
		if len(results) > 0 {
			results[0].Merged = append(results[0].Merged, byAction[steps[action].ID]...)
		} else {
			for _, i := range byAction[steps[action].ID] {
				result := turnOf(steps, i)
				result.Type, result.Text = "result", oneLine(result.Text, maxResultText)
				results = append(results, result)
			}
		}
		delete(byAction, steps[action].ID)
	}
	return append([]Turn{turn}, results...)
}
